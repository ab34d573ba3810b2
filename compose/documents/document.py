"""A source's data, and the problems found in it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import getitem
from typing import Any

from stretto.compose.errors import Problem
from stretto.compose.nodes import Where

_HINTED_PROBLEMS = 50


@dataclass
class Lines:
    """The line of every entry of a document."""

    root: Any = None
    #: By the identity of a list or mapping, so that an alias costs nothing.
    entries: dict[int, dict[str | int, int]] = field(default_factory=dict)
    first: int | None = None

    def of(self, where: Where) -> int | None:
        """The line of the entry at `where`, or of the nearest one around it."""
        value, line = self.root, self.first
        for key in where:
            entries = self.entries.get(id(value), {})
            if key not in entries:
                break
            value, line = value[key], entries[key]
        return line


@dataclass
class Document:
    data: Any
    file: str | None = None
    #: Called only once there is a problem to place.
    find_lines: Callable[[], Lines] = Lines
    problems: list[Problem] = field(default_factory=list)

    @cached_property
    def _lines(self) -> Lines:
        return self.find_lines()

    @property
    def wants_hints(self) -> bool:
        """A search for a near name reads every name, so a flood of problems goes without."""
        return len(self.problems) < _HINTED_PROBLEMS

    def has(self, where: Where) -> bool:
        """Whether there is a value at `where`."""
        try:
            reduce(getitem, where, self.data)
        except (LookupError, TypeError):
            return False
        return True

    def report(self, where: Where, cause: str, fix: str = "") -> None:
        """Record a problem with the value at `where`."""
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in where)
        line = self._lines.of(where)
        self.problems.append(Problem(cause, fix, self.file, line, path.removeprefix(".")))

    def problems_by_line(self) -> list[Problem]:
        return sorted(dict.fromkeys(self.problems), key=lambda problem: problem.line or 0)
