"""The runs in Redis and those in history as one list, which can be taken up at any place."""

import heapq
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from stretto.engine.archive.archive import Archive
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.order import DEFAULT_TENANT
from stretto.engine.client.selection import Selection
from stretto.engine.client.views import ENDED, RunInfo, Status, run_info
from stretto.engine.errors import RunNotFound
from stretto.engine.ledger.reports import RunPlace, RunRecord
from stretto.engine.ledger.run_index import Index, RunFacts, Sieve
from stretto.engine.runtime.services import Services

log = logging.getLogger("stretto")

_PAGE = 200
_IDS_AT_ONCE = 5000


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
        self._served = cache(services.ledger.workers.served_pools)
        self._statuses = [one for one in statuses if selection.status in (None, one)]
        self._page = max(1, min(page, 5 * _PAGE))
        self._since = _millis(selection.since) if selection.since else 0
        until = RunPlace(_millis(selection.until), "") if selection.until else None
        self._before = min(filter(None, (before, until)), default=None)

    def infos(self) -> Iterator[RunInfo]:
        for place, record, _ in self._merged(is_brief=True):
            info = run_info(record) if record else self._info(place.id)
            if info and info.status in self._statuses:
                yield info

    def places(self) -> Iterator[tuple[RunPlace, RunFacts]]:
        """For going through all of them, a part at a time, at a cost that grows with the part."""
        # The ledger does not tell `waiting` from `running`.
        must_look = (Status.WAITING in self._statuses) != (Status.RUNNING in self._statuses)
        for place, _, facts in self._merged(is_brief=False):
            assert facts is not None
            if not must_look or ((info := self._info(place.id)) and info.status in self._statuses):
                yield place, facts

    def _info(self, id: str) -> RunInfo | None:
        with suppress(RunNotFound):
            return DirectRun(self._services, self._archive, id).info_given(self._served)
        return None

    def _merged(self, *, is_brief: bool) -> Iterator[Listed]:
        """For a brief look, the runs that history has are left to its indexes."""
        ended = tuple(status for status in ENDED if status in self._statuses)
        if ended and not self._archive.is_at_hand():
            log.warning("No worker is there to read history, so only the runs in Redis are listed.")
            ended, is_brief = (), False
        statuses: Sequence[str | None] = [None] if ended == ENDED else ended
        # Redis leads, so that a run which is being copied meanwhile is in one or the other.
        if self._selection.attention:
            merged = self._needing_attention(statuses)
        else:
            stored = (self._in_history(status=one) for one in statuses)
            merged = _newest_first(self._from_redis(is_brief), *stored)
        for _, copies in groupby(merged, _place):
            if found := next((one for one in copies if one.facts), None):
                yield found

    def _sifted(self, index: Index, most: int) -> Iterator[tuple[list[RunPlace], RunPlace | None]]:
        """In pages that grow to `most`, each with where it stopped."""
        asked, statuses = self._selection, self._statuses
        names = ("tenant", "workflow", "parent", "fork_of")
        among = {name: [one] for name in names if (one := getattr(asked, name)) is not None}
        # The ledger stores `waiting` as `running`.
        among["status"] = [Status.RUNNING if one == Status.WAITING else one for one in statuses]
        awake = Status.RUNNING in statuses and Status.WAITING not in statuses
        part = asked.key or asked.key_contains or ""
        sieve = Sieve(among, asked.labels, part, self._since, index, awake)
        before, wanted = self._before, min(self._page, most)
        while True:
            passed, before = self._index.sift(sieve, before, wanted)
            yield passed, before
            if before is None:
                return
            wanted = min(2 * wanted, most)

    def _from_redis(self, is_brief: bool) -> Iterator[Listed]:
        if self._selection.key is not None:
            return self._with_key()
        if not is_brief:
            return self._in_redis("runs")
        # A page at once, since a run leaves this index as soon as history has it.
        fitting = (one for one in self._in_redis("live") if one.facts)
        return chain(list(islice(fitting, self._page)), fitting)

    def _in_redis(self, index: Index) -> Iterator[Listed]:
        for places, last in self._sifted(index, _PAGE):
            facts = self._index.facts([place.id for place in places])
            yield from (Listed(place, None, self._fitting(facts[place.id])) for place in places)
            if last:
                yield Listed(last, None, None)

    def _with_key(self) -> Iterator[Listed]:
        asked, before = self._selection, self._before
        id = self._services.ledger.runs.with_key(str(asked.tenant), str(asked.key))
        if id and (run := self._index.facts([id])[id]):
            place = RunPlace(run.created, id)
            if run.created >= self._since and (before is None or place < before):
                yield Listed(place, None, self._fitting(run))

    def _needing_attention(self, statuses: Sequence[str | None]) -> Iterator[Listed]:
        for places, _ in self._sifted("attention", _IDS_AT_ONCE):
            facts = self._index.facts([place.id for place in places])
            live = (Listed(place, None, self._fitting(facts[place.id])) for place in places)
            left = [id for id, run in facts.items() if not run]
            stored = [self._in_history(status=one, among=left) for one in statuses if left]
            yield from _newest_first(live, *stored)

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


def _newest_first(*sources: Iterable[Listed]) -> Iterator[Listed]:
    return iter(heapq.merge(*sources, key=_place, reverse=True))


def _millis(time: datetime) -> int:
    return max(0, round(time.timestamp() * 1000))
