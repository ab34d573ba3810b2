"""The transcripts of workflow functions: lists of entries, which commits add to."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.staging import STAGED_FOR, in_pages, staged_key

#: Pages are short until their entries have proved small.
_SHORT_PAGE, _PAGE = 100, 500


class Transcripts:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def read(self, run: str, start: int, stop: int | None = None) -> Iterator[str]:
        """The entries between these places, a page at a time."""
        name, most = key("run", run, "transcript"), _SHORT_PAGE

        def read() -> list[str]:
            end = start + most if stop is None else min(start + most, stop)
            return self._connection.run_keys.items(name, start, end)

        while (stop is None or start < stop) and (page := read()):
            yield from page
            start += len(page)
            most = _PAGE if sum(map(len, page)) < 1000 * len(page) else _SHORT_PAGE

    def stage(self, entries: Iterable[str]) -> str:
        """Store them a page at a time, and return what `NewRun.transcript` takes."""
        name, length = staged_key(), 0

        def write(page: list[str], redis: Any) -> None:
            # Cut back first, in case this is a second try of a write that went through.
            pipeline = (
                redis.pipeline().ltrim(name, 0, length - 1)
                if length
                else redis.pipeline().delete(name)
            )
            pipeline.rpush(name, *page).expire(name, STAGED_FOR).execute()

        for page in in_pages(entries, len):
            self._connection.do(partial(write, page))
            length += len(page)
        return name
