"""Reads what is left of an ended run, for its snapshot. No command reads more than a page."""

from collections.abc import Iterator, Sequence
from typing import Any

from stretto.compose.chunks import chunked
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.journal import FIRST_PAGE, Journal
from stretto.engine.ledger.reports import StreamEntry
from stretto.engine.ledger.runs import StoredRun
from stretto.engine.ledger.snapshots.snapshot import Page, SnapshotHead, SnapshotWriter, type_of
from stretto.engine.ledger.threads import step_home

#: The keys of `archive.lua` that most runs lack.
_RARE = ("answers", "blobs", "plans", "early", "memo", "threads", "signals", "transcript", "logs")
_PAGE = 100


class EndedRun:
    def __init__(self, connection: Connection, id: str, replies: Sequence[Any]) -> None:
        """`replies` are to the commands of `begin`."""
        self._connection = connection
        self._fields, self._first_entries, self._first_state, self._has_rare_keys = replies
        self.stored = StoredRun(id, self._fields)
        self._key = key("run", id)

    @staticmethod
    def begin(pipeline: Any, id: str) -> None:
        """Ask for all that a short run has."""
        run = key("run", id)
        pipeline.hgetall(run).xrange(f"{run}:events", count=FIRST_PAGE)
        _ask(pipeline, f"{run}:scope:", 0).exists(*(f"{run}:{part}" for part in _RARE))

    def journal(self, snapshot: SnapshotWriter) -> Iterator[StreamEntry]:
        """It goes into the snapshot as it is read."""
        for page in Journal(self._connection).pages(self.stored.id, self._first_entries):
            snapshot.add(f"{self._key}:events", page)
            yield from page

    def finish(self, snapshot: SnapshotWriter) -> SnapshotHead:
        """Once the journal has been read."""
        threads: list[str] = []
        rare = [f"{self._key}:{part}" for part in _RARE] if self._has_rare_keys else []
        for name, page in self._pages_of(rare):
            snapshot.add(name, page)
            threads += page if type_of(name) == "set" else ()
        for name, page in self._pages_of([*threads, *(f"{home}:index" for home in threads)]):
            snapshot.add(name, page)
        for page in self._pages(name := f"{self._key}:scope:", self._first_state):
            snapshot.add(name, page)
        snapshot.add(self._key, self._fields)  # Last, so that it is in the head.
        prefix = step_home("")
        return snapshot.head(
            [one.removeprefix(prefix) for one in threads if one.startswith(prefix)]
        )

    def _pages_of(self, names: Sequence[str]) -> Iterator[tuple[str, Page]]:
        for some in chunked(names, len(_RARE)):
            firsts = self._connection.each(some, lambda pipeline, name: _ask(pipeline, name, 0))
            for name, first in zip(some, firsts, strict=True):
                yield from ((name, page) for page in self._pages(name, first))

    def _pages(self, name: str, reply: Any) -> Iterator[Page]:
        cursor: int | str = 0
        while True:
            if type_of(name) in ("hash", "set"):
                cursor, page = reply
            elif len(page := reply) < _PAGE:
                cursor = 0
            else:
                cursor = page[-1][0] if type_of(name) == "stream" else int(cursor) + _PAGE
            yield page
            if not cursor:
                return
            [reply] = self._connection.each([cursor], lambda one, at: _ask(one, name, at))


def _ask(pipeline: Any, name: str, cursor: Any) -> Any:
    match type_of(name):
        case "hash":
            return pipeline.hscan(name, cursor, count=1 if name.endswith(":blobs") else _PAGE)
        case "set":
            return pipeline.sscan(name, cursor, count=_PAGE)
        case "stream":
            return pipeline.xrange(name, f"({cursor}", count=_PAGE)
        case "list":
            return pipeline.lrange(name, cursor, cursor + _PAGE - 1)
        case _:
            return pipeline.zrange(name, cursor, cursor + _PAGE - 1)
