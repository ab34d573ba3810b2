"""The runs in Redis and those in history as one list, which can be taken up at any place."""

import heapq
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from stretto.engine.archive.archive import Archive
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.order import DEFAULT_TENANT
from stretto.engine.client.selection import Selection
from stretto.engine.client.views import RunInfo, Status, run_info
from stretto.engine.errors import RunNotFound
from stretto.engine.ledger.reports import RunPlace, RunRecord
from stretto.engine.ledger.run_index import RunFacts
from stretto.engine.runtime.services import Services

log = logging.getLogger("stretto")

_PAGE = 200
#: With more runs than this in Redis, a filter is not tried on each of them.
_SCANNED = 1000
_IDS_AT_ONCE = 5000
_ENDED = [status for status in Status if status.ended]


class Listed(NamedTuple):
    place: RunPlace
    #: None for a run that is in Redis.
    record: RunRecord | None
    #: None if it does not fit. It is passed on all the same, so that no source reads far ahead.
    facts: RunFacts | None


class Listing:
    """The runs of a selection, newest first, from the one after `before`.

    It reads history `page` runs at a time. `statuses` narrows the selection further.
    """

    def __init__(
        self,
        services: Services,
        archive: Archive,
        selection: Selection,
        before: RunPlace | None = None,
        *,
        statuses: Collection[Status] = tuple(Status),
        page: int = _PAGE,
    ) -> None:
        if selection.key is not None:
            selection = selection._replace(tenant=selection.tenant or DEFAULT_TENANT)
        self._services, self._archive, self._selection = services, archive, selection
        self._index = services.ledger.run_index
        self._statuses = [one for one in statuses if selection.status in (None, one)]
        self._page = max(1, min(page, 5 * _PAGE))
        self._since = _millis(selection.since) if selection.since else 0
        until = RunPlace(_millis(selection.until), "") if selection.until else None
        self._before = min(filter(None, (before, until)), default=None)

    def infos(self) -> Iterator[RunInfo]:
        for place, record, _ in self._merged(may_skip_archived=True):
            info = run_info(record) if record else self._info(place.id)
            if info and info.status in self._statuses:
                yield info

    def places(self) -> Iterator[tuple[RunPlace, RunFacts]]:
        """For going through all of them, a part at a time, at a cost that grows with the part."""
        # The ledger does not tell `waiting` from `running`.
        must_look = (Status.WAITING in self._statuses) != (Status.RUNNING in self._statuses)
        for place, _, facts in self._merged(may_skip_archived=False):
            assert facts is not None
            if not must_look or ((info := self._info(place.id)) and info.status in self._statuses):
                yield place, facts

    def _info(self, id: str) -> RunInfo | None:
        with suppress(RunNotFound):
            return DirectRun(self._services, self._archive, id).info()
        return None

    def _merged(self, *, may_skip_archived: bool) -> Iterator[Listed]:
        ended = [status for status in _ENDED if status in self._statuses]
        if ended and not self._archive.is_at_hand():
            log.warning("No worker is there to read history, so only the runs in Redis are listed.")
            ended, may_skip_archived = [], False
        statuses: Sequence[str | None] = [None] if ended == _ENDED else ended
        # Redis is read first, so that a run which is being copied meanwhile is in one or the other.
        if self._selection.attention:
            facts = self._index.facts(self._index.needing_attention())
            live = [RunPlace(one.created, id) for id, one in facts.items() if one]
            left = [id for id, one in facts.items() if not one]
            sources = [self._in_redis(self._paged(live))]
            for some in _split(left, _IDS_AT_ONCE):
                sources += [self._in_history(status=one, among=some) for one in statuses]
        else:
            sources = [self._in_redis(self._candidates(may_skip_archived))]
            sources += [self._in_history(status=one) for one in statuses]
        for _, copies in groupby(heapq.merge(*sources, key=_place, reverse=True), _place):
            if found := next((one for one in copies if one.facts), None):
                yield found

    def _candidates(self, may_skip_archived: bool) -> Iterator[Sequence[RunPlace]]:
        """In pages, the runs in Redis, or all of them that history's indexes will not find."""
        selection, before = self._selection, self._before
        if selection.key is not None:
            id = self._services.ledger.runs.with_key(str(selection.tenant), selection.key)
            facts = self._index.facts([id] if id else [])
            yield from self._paged([RunPlace(one.created, id) for id, one in facts.items() if one])
        elif may_skip_archived and selection != Selection() and self._index.count() > _SCANNED:
            yield from self._paged([RunPlace(t, id) for id, t in self._index.unarchived().items()])
        else:
            while page := self._index.page(before, self._since, _PAGE):
                yield page
                before = page[-1]

    def _paged(self, places: list[RunPlace]) -> list[Sequence[RunPlace]]:
        before, since = self._before, self._since
        within = (one for one in places if one.created >= since and (not before or one < before))
        return _split(sorted(within, reverse=True), _PAGE)

    def _in_redis(self, pages: Iterable[Sequence[RunPlace]]) -> Iterator[Listed]:
        for places in pages:
            facts = self._index.facts([place.id for place in places])
            yield from (Listed(place, None, self._fitting(facts[place.id])) for place in places)

    def _in_history(self, **narrowed: Any) -> Iterator[Listed]:
        selection, before = self._selection, self._before
        last = (before.created / 1000, before.id) if before else None
        names = ("tenant", "workflow", "parent", "labels", "key", "key_contains", "fork_of")
        search = {name: getattr(selection, name) for name in names} | narrowed
        search |= {"since": self._since / 1000 or None, "limit": self._page}
        while records := self._archive.runs(**search, before=last):
            # History's copy is out of date if the run has been retried since.
            in_redis = self._index.facts([record["id"] for record in records])
            for record in records:
                stored, live = RunFacts.of(record), in_redis[record["id"]]
                place = RunPlace(stored.created, record["id"])
                yield Listed(place, None if live else record, self._fitting(live or stored))
            if len(records) < self._page:
                return
            last = records[-1]["created_at"], records[-1]["id"]

    def _fitting(self, run: RunFacts | None) -> RunFacts | None:
        return run if run and self._fits(run) else None

    def _fits(self, run: RunFacts) -> bool:
        asked, statuses = self._selection, self._statuses
        return (
            (run.status in statuses or (run.status == "running" and "waiting" in statuses))
            and asked.tenant in (None, run.tenant)
            and asked.workflow in (None, run.workflow)
            and asked.parent in (None, run.parent)
            and asked.fork_of in (None, run.fork_of)
            and asked.key in (None, run.key)
            and (asked.key_contains or "").casefold() in (run.key or "").casefold()
            and asked.labels.items() <= run.labels.items()
        )


def _place(found: Listed) -> RunPlace:
    return found.place


def _millis(time: datetime) -> int:
    return max(0, round(time.timestamp() * 1000))


def _split(items: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [items[at : at + size] for at in range(0, len(items), size)]
