"""A handle on all the runs that fit some filters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, TypeAlias

from stretto.compose.errors import InvalidInput, Problem
from stretto.engine.client.selection import Selection
from stretto.engine.client.views import Status

#: It is told how many runs have had their turn, and of how many.
ProgressReport: TypeAlias = Callable[[int, int], object]


class BulkAction(StrEnum):
    CANCEL = "cancel"
    RETRY = "retry"
    RETRY_TOLERATED = "retry-tolerated"
    RETRY_UNDO = "retry-undo"
    DISMISS = "dismiss"
    DELETE = "delete"


@dataclass(frozen=True, slots=True)
class BulkResult:
    #: The runs that fit the filters, and have a status that the action is for.
    matched: int = 0
    #: Those that it was done to. None in a dry run.
    done: int = 0
    #: By ID, why there was nothing to do, as for a run that ended just before its turn.
    #: After a delete it has the runs that fit and are left, such as those that have not ended.
    skipped: dict[str, str] = field(default_factory=dict)
    #: By ID, why it was refused.
    failed: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class BulkPage(BulkResult):
    """What came of some of the runs."""

    #: The cursor from which the same runs come again, and none that has been submitted since.
    start: str | None = None
    #: That of the runs after them. None if there are no more.
    next: str | None = None


class BulkTransport(Protocol):
    def bulk(
        self, action: BulkAction, selection: Selection, cursor: str | None, *, dry_run: bool
    ) -> BulkPage:
        """Act on the next few runs or, in a dry run, count the next few thousand."""


class RunSet:
    """Get one from `Client.matching`. It holds submitted runs, whose children follow them.

    Each action counts the runs, and then takes them one by one, newest first. It leaves out those
    that are submitted meanwhile, and is safe to interrupt and to repeat. `dry_run` only counts.
    """

    def __init__(self, transport: BulkTransport, selection: Selection) -> None:
        self._transport = transport
        self._selection = selection

    def cancel(
        self, *, dry_run: bool = False, progress: ProgressReport | None = None
    ) -> BulkResult:
        """Those that have not ended."""
        return self._do(BulkAction.CANCEL, dry_run, progress)

    def retry(
        self,
        *,
        tolerated: bool = False,
        dry_run: bool = False,
        progress: ProgressReport | None = None,
    ) -> BulkResult:
        """Those that failed or were cancelled or, with `tolerated`, that tolerated a failure."""
        action = BulkAction.RETRY_TOLERATED if tolerated else BulkAction.RETRY
        return self._do(action, dry_run, progress)

    def retry_undo(
        self, *, dry_run: bool = False, progress: ProgressReport | None = None
    ) -> BulkResult:
        """Those that have ended with an undo that failed."""
        return self._do(BulkAction.RETRY_UNDO, dry_run, progress)

    def dismiss(
        self, *, dry_run: bool = False, progress: ProgressReport | None = None
    ) -> BulkResult:
        """The same runs, whose need for attention ends."""
        return self._do(BulkAction.DISMISS, dry_run, progress)

    def delete(
        self, *, dry_run: bool = False, progress: ProgressReport | None = None
    ) -> BulkResult:
        """Those that have ended. Any others that fit are in `skipped`."""
        return self._do(BulkAction.DELETE, dry_run, progress)

    def _do(self, action: BulkAction, dry_run: bool, progress: ProgressReport | None) -> BulkResult:
        job = BulkJob(self._transport, action, self._selection)
        return BulkResult(job.count) if dry_run else job.run(progress)


class BulkJob:
    """Making one counts the runs."""

    def __init__(self, transport: BulkTransport, action: BulkAction, selection: Selection) -> None:
        self._transport, self._action, self._selection = transport, action, selection
        pages = list(self._pages(None, dry_run=True))
        self.count = sum(page.matched for page in pages)
        self._start = pages[0].start
        self._left = pages[0].skipped

    def run(self, progress: ProgressReport | None = None) -> BulkResult:
        if not self.count:
            return BulkResult(skipped=self._left)
        matched = done = 0
        skipped: dict[str, str] = {}
        failed: dict[str, str] = {}
        for page in self._pages(self._start, dry_run=False):
            matched, done = matched + page.matched, done + page.done
            skipped |= page.skipped
            failed |= page.failed
            if progress:
                progress(matched, max(matched, self.count) if page.next else matched)
        return BulkResult(matched, done, skipped, failed)

    def _pages(self, cursor: str | None, *, dry_run: bool) -> Iterator[BulkPage]:
        while True:
            page = self._transport.bulk(self._action, self._selection, cursor, dry_run=dry_run)
            yield page
            if not (cursor := page.next):
                return


def check_narrowed(selection: Selection) -> Selection:
    """A filter that is missing or empty, as from a variable that was not set, must not mean all."""
    given = selection.filters()
    if empty := [name for name, value in given.items() if value == ""]:
        raise InvalidInput([Problem(f"The filter `{empty[0]}` is empty.", "Give it a value.")])
    if not given:
        fix = "Give a filter. To take every run, give an `until` of 0s."
        raise InvalidInput([Problem("Nothing says which runs to act on.", fix)])
    if selection.status not in (None, *Status):
        fix = f"Use one of: {', '.join(Status)}."
        raise InvalidInput([Problem(f"There is no status {selection.status!r:.80}.", fix)])
    return selection
