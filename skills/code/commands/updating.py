"""Brings an index up to date: on a pool of workers if there is much to do, and otherwise here."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from stretto.commands import say
from stretto.skills.code.extra import require_extra
from stretto.skills.code.wording import counted

if TYPE_CHECKING:
    from stretto.skills.code.index.changes import Method
    from stretto.skills.code.index.index import Index, Progress
    from stretto.skills.code.index.reader import Reader
    from stretto.skills.code.index.records import UpdateReport

#: Bytes to parse. Less than this is done before workers would have made up for their start.
_MUCH = 4_000_000
#: What linking a file costs, as a share of parsing it.
_LINKING = 0.5
#: They share one file, so more would wait to write.
_MOST_WORKERS = 8
#: Seconds between the lines that say how far it is.
_REPORT_EVERY = 3


def index_of(repo: Path) -> "Index":
    require_extra()
    from stretto.skills.code.index.index import Index

    return Index(repo)


@contextmanager
def opened(
    repos: Sequence[Path] | None, snapshot: int | None, max_age: float | None
) -> Iterator[list["Reader"]]:
    """A reader for each repository, whose index is first updated if it may be out of date."""
    indexes = [index_of(repo) for repo in repos or [Path()]]
    for index in indexes:
        if snapshot is None and index.is_stale(max_age or 0):
            update(index)

    from stretto.skills.code.index.index import reading

    with reading(indexes, snapshot) as readers:
        yield readers


def update(
    index: "Index", by: "Method" = "stat", hold: float = 0, workers: int | None = None
) -> "UpdateReport":
    changes, tell = index.changes(by), progress_printer()
    chosen = _workers_for(sum(changes.sizes.values())) if workers is None else workers
    if not chosen:
        stale = index.parse(changes, tell)
        # A small edit of a base class can leave most of a repository to link.
        chosen = _workers_for(sum(stale.values()) * _LINKING) if workers is None else 0
        if not chosen:
            return index.finish(changes, stale, tell, hold)

    from stretto.skills.code.commands.workers import run_isolated
    from stretto.skills.code.index.index import WORKFLOW
    from stretto.skills.code.index.records import UpdateReport

    say(f"Indexing {index.root} with {counted(chosen, 'worker')}.")
    inputs = {"repo": str(index.root), "by": by, "hold": hold}
    return UpdateReport(**run_isolated(WORKFLOW, inputs, index.root, chosen))


def _workers_for(size: float) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores, _MOST_WORKERS) if size > _MUCH and cores and cores > 1 else 0


def progress_printer() -> "Progress":
    """Silent about work that is soon over."""
    due = time.monotonic() + _REPORT_EVERY

    def tell(percent: float, doing: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _REPORT_EVERY
            say(f"{percent:3.0f}%  {doing}")

    return tell
