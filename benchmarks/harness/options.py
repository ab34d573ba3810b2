"""What to measure, and for how long."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.harness.errors import BenchmarkError

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    engines: Sequence[str]
    workloads: Sequence[str]
    rounds: int
    #: A case gets no further round once its rounds have taken this many seconds.
    budget: float
    #: Small sizes, which show that everything works.
    quick: bool
    #: Other checkouts of Stretto, which take their turns in the headline.
    against: Sequence[Path] = ()
    #: Parts of the titles of the rows to measure. With none, all are.
    cases: Sequence[str] = ()

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def chosen(self, cases: Mapping[str, T]) -> dict[str, T]:
        """Those whose titles were asked for."""
        parts = self.cases or [""]
        found = {title: case for title, case in cases.items() if any(p in title for p in parts)}
        if not found:
            raise BenchmarkError("\n".join(["--cases is in none of these titles:", *cases]))
        return found
