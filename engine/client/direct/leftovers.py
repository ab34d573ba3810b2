"""What a delete has left, so that nobody takes a customer for erased who is not."""

from collections.abc import Iterable
from itertools import islice

from stretto.engine.archive.archive import Archive
from stretto.engine.client.direct.deleting import is_a_child
from stretto.engine.client.direct.listing import Listing
from stretto.engine.client.forks import forks_of
from stretto.engine.client.selection import Selection
from stretto.engine.client.views import RunInfo
from stretto.engine.ledger.erasure.erasures import not_ended
from stretto.engine.runtime.services import Services

#: So that no request times out.
_MOST_NAMED = 1000


def leftovers(services: Services, archive: Archive, selection: Selection) -> dict[str, str]:
    """By ID, why each of the newest runs that still fit is there."""
    runs = islice(Listing(services, archive, selection).infos(), _MOST_NAMED)
    return {run.id: _why(run) for run in runs}


def forks_left(services: Services, archive: Archive, erased: Iterable[str]) -> dict[str, str]:
    """By ID, why each of these runs' forks is there."""

    def runs(selection: Selection, most: int) -> Iterable[RunInfo]:
        return islice(Listing(services, archive, selection).infos(), most)

    return {
        fork: f"Run {fork} is a fork of run {id}, and has a copy of its data. Delete it too."
        for id in erased
        for fork in forks_of(id, runs)
    }


def _why(run: RunInfo) -> str:
    if run.parent:
        return str(is_a_child(run.id, run.parent))
    if not run.status.ended:
        return str(not_ended(run.id))
    return f"Run {run.id} ended too late to be taken. Delete again."
