"""What the scanner looks for, and what it finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from stretto.skills.code.syntax.positions import TextSpan

Category = Literal["unsafe", "slow", "anti-pattern", "coverage"]
Severity = Literal["high", "medium", "low"]


@dataclass(frozen=True, slots=True)
class RuleInfo:
    """What a person is told of a rule."""

    id: str
    category: Category
    severity: Severity
    message: str
    fix: str
    cwe: int | None = None


@dataclass(frozen=True, slots=True)
class Hop:
    """A place that a tainted value passes."""

    path: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class ScanFinding:
    """Positions count as a `Diagnostic`'s do."""

    rule: str
    category: Category
    severity: Severity
    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    message: str
    fix: str
    snippet: str
    """Its first line. Empty if that may hold a secret."""
    trace: tuple[Hop, ...] = ()
    """From the source to the sink."""
    symbol: str = ""
    """The definition that it lies in. This and the rest are set by ranking."""
    frequency: int = 1
    """How many findings its rule has."""
    impact: int = 0
    """How many definitions use its own, directly or through one other."""
    score: float = 0

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}:{self.column}"
        return f"{place}: {self.severity}: {self.message} [{self.rule}] Fix: {self.fix}"


class RuleMatch(NamedTuple):
    about: RuleInfo
    span: TextSpan
    trace: tuple[Hop, ...] = ()
    detail: str = ""
    """Is added to the rule's message."""
