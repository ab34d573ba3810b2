"""Typed builders for workflows."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Workflow:
    """A workflow built in Python."""

    data: dict[str, Any]

    def to_data(self) -> dict[str, Any]:
        """The workflow as a file would spell it."""
        return self.data
