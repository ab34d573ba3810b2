"""Acts on the runs of a selection. Each is a call of its own, so Redis serves others in between."""

import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from stretto.compose.errors import StrettoError
from stretto.engine.archive.archive import Archive
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.client.bulk import BulkAction, BulkPage
from stretto.engine.client.direct.deleting import delete_all
from stretto.engine.client.direct.leftovers import forks_left, leftovers
from stretto.engine.client.direct.listing import Listing
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.selection import Selection, cursor_of, place_at
from stretto.engine.client.views import ENDED, Status
from stretto.engine.errors import (
    CannotDelete,
    CannotRewind,
    RedisRefused,
    RunNotFound,
    Unreachable,
)
from stretto.engine.runtime.services import Services

_ACTED_ON, _COUNTED = 200, 5000
#: A page ends after so many seconds, so that progress shows and no request times out.
_PAGE_TIME = 2
_STATUSES = {
    BulkAction.CANCEL: [status for status in Status if not status.ended],
    BulkAction.RETRY: [Status.FAILED, Status.CANCELLED],
}


class AlreadyEnded(StrettoError):
    """The run ended between being listed and being cancelled."""


_NOTHING_TO_DO = (AlreadyEnded, CannotDelete, CannotRewind, RunNotFound)


def _cancel(run: DirectRun) -> None:
    if not run.cancel():
        raise AlreadyEnded("It had already ended.")


_FOR_EACH: Mapping[BulkAction, Callable[[DirectRun], object]] = {
    BulkAction.CANCEL: _cancel,
    BulkAction.RETRY: DirectRun.retry,
    BulkAction.RETRY_TOLERATED: lambda run: run.retry(tolerated=True),
    BulkAction.RETRY_UNDO: DirectRun.retry_undo,
    BulkAction.DISMISS: DirectRun.dismiss,
}


def next_page(
    services: Services,
    archive: Archive,
    action: BulkAction,
    selection: Selection,
    cursor: str | None,
    *,
    dry_run: bool,
    prepare: Callable[[DirectRun], DirectRun] = lambda run: run,
) -> BulkPage:
    """`prepare` is given each run that is to start again, and may refuse it."""
    asked = selection
    # A child that was cancelled before its parent would make that one fail.
    selection = selection._replace(parent="")
    if action in (BulkAction.RETRY_UNDO, BulkAction.DISMISS):
        selection = selection._replace(attention=True)
    if action is not BulkAction.CANCEL:
        archive.require()  # Or the runs that have left Redis would be passed over in silence.
    most, statuses = _COUNTED if dry_run else _ACTED_ON, _STATUSES.get(action, ENDED)
    listing = Listing(
        services, archive, selection, place_at(cursor), statuses=statuses, page=most + 1
    )
    if not (found := dict(islice(listing.places(), most + 1))):
        is_over = action is BulkAction.DELETE and not (dry_run and cursor)
        return BulkPage(skipped=leftovers(services, archive, asked) if is_over else {})

    def act(id: str) -> None:
        run = DirectRun(services, archive, id)
        _FOR_EACH[action](run if action is BulkAction.CANCEL else prepare(run))

    places = list(found)
    # No index finds the runs that have tolerated a failure, so a page may have few or none.
    takes_all = action is not BulkAction.RETRY_TOLERATED
    ids = [place.id for place in places[:most] if takes_all or found[place].tolerated]
    errors: dict[str, StrettoError | None] = dict.fromkeys(ids)
    if action is BulkAction.DELETE and not dry_run:
        errors |= delete_all(services, archive, ids)
    elif not dry_run:
        errors = dict(_one_by_one(ids, act))
    left = {id: error for id, error in errors.items() if error}
    skipped = {id: str(why) for id, why in left.items() if isinstance(why, _NOTHING_TO_DO)}
    # A page whose time ran out goes on from its first run that had no turn.
    listed = [place.id for place in places]
    passed = listed.index(ids[len(errors)]) if len(errors) < len(ids) else min(most, len(places))
    is_last = passed == len(places)
    if action is BulkAction.DELETE and asked.key and not dry_run:  # A fork has labels, but no key.
        skipped |= forks_left(services, archive, errors.keys() - left.keys())
    if action is BulkAction.DELETE and is_last and not dry_run:
        remaining = leftovers(services, archive, asked)
        skipped |= {id: why for id, why in remaining.items() if id not in left}
    return BulkPage(
        matched=len(errors),
        done=0 if dry_run else len(errors) - len(left),
        skipped=skipped,
        failed={id: str(why) for id, why in left.items() if not isinstance(why, _NOTHING_TO_DO)},
        start=cursor_of(places[0]._replace(id=f"{places[0].id}0")),  # Just ahead of it.
        next=None if is_last else cursor_of(places[passed - 1]),
    )


def _one_by_one(
    ids: list[str], act: Callable[[str], None]
) -> Iterator[tuple[str, StrettoError | None]]:
    deadline = time.monotonic() + _PAGE_TIME
    for id in ids:
        try:
            act(id)
        except (Unreachable, RedisRefused, HistoryError):
            raise  # The next run would fare no better.
        except StrettoError as error:
            yield id, error
        else:
            yield id, None
        if time.monotonic() > deadline:
            return
