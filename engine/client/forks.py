"""Finds a run's forks. Each has a copy of its data, which outlasts its erasure."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from stretto.engine.client.selection import Selection
from stretto.engine.client.views import RunInfo

#: It lists up to so many runs of a selection.
RunLister: TypeAlias = Callable[[Selection, int], Iterable[RunInfo]]
_MOST_OF_A_RUN = 1000


def forks_of(id: str, runs: RunLister) -> list[str]:
    """Their IDs, those of forks of forks too. The run itself may have been erased."""
    found = [id]
    for original in found:
        found.extend(one.id for one in runs(Selection(fork_of=original), _MOST_OF_A_RUN))
    return found[1:]
