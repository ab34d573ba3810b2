"""Acts on the runs of a selection. Each is a call of its own, so Redis serves others in between."""

import time
from collections.abc import Callable
from itertools import islice

from stretto.compose.errors import StrettoError
from stretto.engine.archive.archive import Archive
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.client.bulk import BulkAction, BulkPage
from stretto.engine.client.direct.listing import Listing
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.selection import Selection, cursor_of, place_at
from stretto.engine.client.views import Status
from stretto.engine.errors import CannotRewind, RedisRefused, RunNotFound, Unreachable
from stretto.engine.runtime.services import Services

_ACTED_ON, _COUNTED = 200, 5000
#: A page ends after so many seconds, so that progress shows and no request times out.
_PAGE_TIME = 2
_ENDED = [status for status in Status if status.ended]
_STATUSES = {
    BulkAction.CANCEL: [status for status in Status if not status.ended],
    BulkAction.RETRY: [Status.FAILED, Status.CANCELLED],
}


def next_page(
    services: Services,
    archive: Archive,
    action: BulkAction,
    selection: Selection,
    cursor: str | None,
    *,
    dry_run: bool,
    prepare: Callable[[DirectRun], object] | None = None,
) -> BulkPage:
    """`prepare` is given each run first, and may refuse it."""
    # A child that was cancelled before its parent would make that one fail.
    selection = selection._replace(parent="")
    if action in (BulkAction.RETRY_UNDO, BulkAction.DISMISS):
        selection = selection._replace(attention=True)
    if action is not BulkAction.CANCEL:
        archive.require()  # Or the runs that have left Redis would be passed over in silence.
    most, statuses = _COUNTED if dry_run else _ACTED_ON, _STATUSES.get(action, _ENDED)
    listing = Listing(
        services, archive, selection, place_at(cursor), statuses=statuses, page=most + 1
    )
    if not (places := list(islice(listing.places(), most + 1))):
        return BulkPage()
    skipped: dict[str, str] = {}
    failed: dict[str, str] = {}
    taken, deadline = min(len(places), most) if dry_run else 0, time.monotonic() + _PAGE_TIME
    for _, id in places[taken:most]:
        try:
            run = DirectRun(services, archive, id)
            if prepare:
                prepare(run)
            if not _act(action, run):
                skipped[id] = "It had already ended."
        except (CannotRewind, RunNotFound) as error:
            skipped[id] = str(error)
        except (Unreachable, RedisRefused, HistoryError):
            raise  # The next run would fare no better.
        except StrettoError as error:
            failed[id] = str(error)
        taken += 1
        if time.monotonic() > deadline:
            break
    return BulkPage(
        matched=taken,
        done=0 if dry_run else taken - len(skipped) - len(failed),
        skipped=skipped,
        failed=failed,
        start=cursor_of(places[0]._replace(id=f"{places[0].id}0")),  # Just ahead of it.
        next=cursor_of(places[taken - 1]) if taken < len(places) else None,
    )


def _act(action: BulkAction, run: DirectRun) -> bool:
    match action:
        case BulkAction.CANCEL:
            return run.cancel()
        case BulkAction.RETRY:
            run.retry()
        case BulkAction.RETRY_TOLERATED:
            run.retry(tolerated=True)
        case BulkAction.RETRY_UNDO:
            run.retry_undo()
        case BulkAction.DISMISS:
            run.dismiss()
    return True
