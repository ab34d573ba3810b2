"""`{name}` in a URL, a command or a query, and what it stands for."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from stretto.compose.checks.literals import LITERAL
from stretto.compose.expressions.conversion import as_text
from stretto.compose.expressions.escaping import map_text
from stretto.compose.tagged import Tagged
from stretto.skills.values import STORED

IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
PLACEHOLDER = re.compile(rf"\{{({IDENTIFIER})\}}")

#: Marks a parameter in which placeholders are filled. Data there could name a secret.
WRITTEN = Field(
    json_schema_extra={LITERAL: "Write `{name}` where data goes, and pass that in `values`."}
)
Name = Annotated[str, Field(pattern=rf"^{IDENTIFIER}$")]
Values = Annotated[
    dict[Name, Any],
    STORED,
    Field(description="Data. `{name}` in the other arguments stands for it."),
]
Secrets = Annotated[
    list[Name],
    Field(
        description="Variables of the worker that `{NAME}` may stand for.",
        json_schema_extra={LITERAL: "List the names of the variables."},
    ),
]


def is_binary(value: Any) -> bool:
    return isinstance(value, Tagged) and value.kind == "bytes"


def as_bytes(value: Any) -> bytes:
    """A stored value as a stream's content: bytes as they are, and all else as its text."""
    return bytes(value.value) if is_binary(value) else as_text(value).encode()


@dataclass(frozen=True, repr=False)
class Placeholders:
    values: Mapping[str, Any]
    #: The secrets and plain variables that the call has listed.
    environment: Mapping[str, str]

    def __contains__(self, name: str) -> bool:
        return name in self.values or name in self.environment

    def __getitem__(self, name: str) -> Any:
        return self.environment[name] if name in self.environment else self.values[name]

    def text(self, name: str) -> str:
        return as_text(self[name])

    def find(self, template: str) -> Iterator[re.Match[str]]:
        return (found for found in PLACEHOLDER.finditer(template) if found[1] in self)

    def at(self, template: str, position: int) -> re.Match[str] | None:
        found = PLACEHOLDER.match(template, position)
        return found if found and found[1] in self else None

    def alone(self, template: str) -> str | None:
        """The name, if the text is one placeholder and nothing else."""
        found = self.at(template, 0)
        return found[1] if found and found.end() == len(template) else None

    def fill(self, template: str, escape: Callable[[str], str] = str) -> str:
        """In one pass, so that braces in a value are never read."""
        return PLACEHOLDER.sub(
            lambda found: escape(self.text(found[1])) if found[1] in self else found[0], template
        )

    def fill_all(self, template: Any) -> Any:
        """Fill a JSON value's strings. One that is a placeholder alone takes the value's type."""
        return map_text(
            template, lambda text: self[name] if (name := self.alone(text)) else self.fill(text)
        )
