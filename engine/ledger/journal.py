"""A run's stream of events, which also holds each step's result and writes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from stretto.engine.errors import Unreachable
from stretto.engine.ledger.connection import Connection, key, pairs
from stretto.engine.ledger.records import Fence, dump, parse
from stretto.engine.ledger.reports import PAGE, RunStream, StreamEntry
from stretto.engine.ledger.staging import in_pages
from stretto.engine.ledger.values import Ref

#: Most journals are no longer than this.
FIRST_PAGE = 100
#: Pages stay that short while twenty entries have more characters than this.
_SMALL = 100_000


def writes_in(fields: Mapping[str, str]) -> dict[str, list[Ref]]:
    """By key of the state, what the step of an entry wrote."""
    writes: dict[str, list[Ref]] = parse(fields["writes"]) if "writes" in fields else {}
    if into := fields.get("into"):
        writes.setdefault(into, []).append(fields["result"])
    return writes


class Journal:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._keys = connection.run_keys

    def entries(self, run: str) -> Iterator[StreamEntry]:
        """All so far."""
        return chain.from_iterable(self.pages(run))

    def pages(
        self, run: str, first: list[StreamEntry] | None = None
    ) -> Iterator[list[StreamEntry]]:
        """`first` is the first page, if the caller has read it."""
        stream, most = key("run", run, "events"), FIRST_PAGE
        page = self._keys.entries(stream, "0", most) if first is None else first
        yield page
        while len(page) == most:
            size = sum(len(text) for _, fields in page[-20:] for text in fields.values())
            most = PAGE if size < _SMALL else FIRST_PAGE
            yield (page := self._keys.entries(stream, page[-1][0], most))

    def page(
        self, stream: RunStream, after: str, wait: float = 0, patience: float | None = None
    ) -> list[StreamEntry]:
        """The entries after an ID, waiting so many seconds for the first."""
        block = ("BLOCK", str(milliseconds)) if (milliseconds := round(wait * 1000)) else ()
        place = "STREAMS", key("run", *stream), after
        found = self._connection.bare("XREAD", "COUNT", PAGE, *block, *place, patience=patience)
        if found or stream.name == "done":
            return [(id, pairs(fields)) for id, fields in found[0][1]] if found else []
        return self._keys.entries(key("run", *stream), after, PAGE)

    def backwards(self, run: str) -> Iterator[StreamEntry]:
        stream, before = key("run", run, "events"), "+"

        def read(redis: Any) -> list[StreamEntry]:
            return list(redis.xrevrange(stream, before, count=FIRST_PAGE))

        while page := self._connection.do(read):
            yield from page
            before = f"({page[-1][0]}"

    def length(self, run: str) -> int:
        return self._keys.length(key("run", run, "events"))

    def inputs(self, run: str) -> dict[str, Ref]:
        [(_, first)] = self._keys.entries(key("run", run, "events"), "0", 1)
        return dict(parse(first["inputs"]))

    def add_pages(self, fence: Fence, events: Iterable[Sequence[Any]]) -> list[Any]:
        """For events that may be repeated. Returns the last page, for the commit."""
        *pages, last = [*in_pages(events, lambda event: len(str(event)))] or [[]]
        for page in pages:
            self._connection.change("add_events", fence.request() | {"events": page})
        return last

    def notify(self, fence: Fence, type: str, data: dict[str, Any], most: int) -> bool:
        """Add an event for watchers, unless the run has had `most`. False if Redis is away."""
        request = {"type": type, "data": dump(data), "most": most}
        try:
            self._connection.ask("notify", fence.request() | request, patience=0)
        except Unreachable:
            return False
        return True
