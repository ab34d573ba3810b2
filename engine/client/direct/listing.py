"""The runs in Redis and those in history as one list, which can be taken up at any place."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from stretto.engine.client.archive import Archive
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.transport import Selection
from stretto.engine.client.views import RunInfo, Status, run_info
from stretto.engine.errors import RunNotFound
from stretto.engine.history.records import RunRecord
from stretto.engine.ledger.connection import Ledger, key
from stretto.engine.services import Services

_PAGE = 500
_UNENDED = [status for status in Status if not status.ended]


class Place(NamedTuple):
    """Where a run is in the list, which later runs do not change."""

    #: Milliseconds since the epoch.
    created: int
    id: str

    @classmethod
    def of(cls, info: RunInfo) -> "Place":
        return cls(round(info.created_at.timestamp() * 1000), info.id)


#: A run that is in Redis comes without its record.
Found = tuple[Place, RunRecord | None]


def newest(
    services: Services, archive: Archive, selection: Selection, before: Place | None
) -> Iterator[RunInfo]:
    ledger = services.ledger
    sources = _in_redis(ledger, selection, before), _in_history(archive, selection, before)
    merged = heapq.merge(*sources, key=_place, reverse=True)
    for place, copies in groupby(merged, _place):
        _, record = next(copies)
        # History's copy is out of date if the run has been retried since.
        if record and not ledger.do(partial(_is_in_redis, place.id)):
            yield run_info(record)
            continue
        with suppress(RunNotFound):
            info = DirectRun(services, archive, place.id).info()
            if selection.status in (None, info.status):
                yield info


def _place(found: Found) -> Place:
    return found[0]


def _is_in_redis(id: str, client: Any) -> bool:
    return bool(client.exists(key("run", id)))


def _in_redis(ledger: Ledger, selection: Selection, before: Place | None) -> Iterator[Found]:
    # The ledger does not tell `waiting` from `running`.
    wanted = Status.RUNNING if selection.status == Status.WAITING else selection.status
    while page := ledger.do(partial(_read, before)):
        for place, (tenant, status, workflow) in page:
            facts = zip(selection._replace(status=wanted), (tenant, status, workflow), strict=True)
            if tenant and all(asked in (None, fact) for asked, fact in facts):
                yield place, None
        before = page[-1][0]


def _read(before: Place | None, client: Any) -> list[tuple[Place, list[Any]]]:
    latest = before.created if before else "+inf"
    # Runs of the same millisecond come again, and must not fill the page.
    again = client.zcount(key("runs"), latest, latest)
    scored = client.zrevrangebyscore(key("runs"), latest, "-inf", 0, _PAGE + again, withscores=True)
    places = [Place(int(score), id) for id, score in scored]
    places = [place for place in places if before is None or place < before]
    pipeline = client.pipeline(transaction=False)
    for place in places:
        pipeline.hmget(key("run", place.id), "tenant", "status", "workflow")
    return list(zip(places, pipeline.execute(), strict=True))


def _in_history(archive: Archive, selection: Selection, before: Place | None) -> Iterator[Found]:
    if selection.status in _UNENDED or not (history := archive.open()):
        return
    last = (before.created / 1000, before.id) if before else None
    while records := history.runs(**selection._asdict(), before=last, limit=_PAGE):
        for record in records:
            yield Place(round(record["created_at"] * 1000), record["id"]), record
        last = records[-1]["created_at"], records[-1]["id"]
