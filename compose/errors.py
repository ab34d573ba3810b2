"""The root of Stretto's errors, and those that bad workflows and inputs raise."""

from collections.abc import Iterable
from dataclasses import dataclass


class StrettoError(Exception):
    """The base of every error that Stretto raises."""


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing wrong with a workflow or its inputs."""

    cause: str
    fix: str = ""
    file: str | None = None
    line: int | None = None
    #: The place in the document, such as `steps[2].with.text`, for sources without lines.
    where: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file or self.where
        return " ".join(filter(None, [place and f"{place}:", self.cause, self.fix]))


class _Invalid(StrettoError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class InvalidWorkflow(_Invalid):
    """A workflow cannot run. `problems` lists every reason."""


class InvalidInput(_Invalid):
    """A run's inputs do not fit its workflow. `problems` lists every reason."""


class ExpressionError(StrettoError):
    """An expression could not be compiled or evaluated."""
