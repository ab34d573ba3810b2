"""How a snapshot is packed and read.

Each key is cut into *pages*, and pages are packed into compressed *parts*. The *head* has the last
pages, and says where the others are. So a short run is only a head, and a look at a long one reads
only the parts that it needs.
"""

import secrets
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import zstandard
from pydantic_core import from_json, to_json

from stretto.engine.errors import Unreachable
from stretto.engine.ledger.reports import StreamEntry

#: Some fields of a hash, or else some entries or members.
Page: TypeAlias = dict[str, str] | list[Any]
KeyType: TypeAlias = Literal["hash", "stream", "list", "set", "zset"]

_PART_BYTES = 256 * 1024
_TYPES: dict[str, KeyType] = {
    "events": "stream",
    "logs": "stream",
    "transcript": "list",
    "threads": "set",
    "index": "zset",
}


def type_of(name: str) -> KeyType:
    return _TYPES.get(name.rpartition(":")[2], "hash")


class SnapshotHead(NamedTuple):
    #: Random, so that the parts of two keepers which copy one run are never mixed.
    copy: str
    data: bytes
    #: The task IDs of the run's graph steps, by which their checkpoints can be asked for.
    tasks: list[str]


class SnapshotSource(Protocol):
    """History, as the ledger needs it. Each gives None for what it does not have."""

    def snapshot_head(self, run: str) -> bytes | None: ...
    def snapshot_part(self, run: str, copy: str, number: int) -> bytes | None: ...
    def run_of_task(self, task: str) -> str | None: ...
    def program(self, digest: str) -> str | None: ...


class PagePlace(NamedTuple):
    #: The last part is the head.
    part: int
    number: int
    length: int
    #: So that it can be passed over unread: a stream's last ID, or the names of large values.
    holds: Any


class SnapshotWriter:
    def __init__(self, save_part: Callable[[str, int, bytes], None]) -> None:
        """`save_part` gets the copy's name, and each part's number and data."""
        self._save_part = save_part
        self._copy = secrets.token_hex(8)
        self._places: dict[str, list[PagePlace]] = {}
        self._pages: list[bytes] = []
        self._part = self._size = 0

    def add(self, name: str, page: Page) -> None:
        if not page:
            return
        if self._size > _PART_BYTES:
            self._save_part(self._copy, self._part, _pack(self._pages))
            self._pages, self._part, self._size = [], self._part + 1, 0
        holds = list(page) if name.endswith(":blobs") else None
        if isinstance(page, list) and type_of(name) == "stream":
            holds = page[-1][0]
        place = PagePlace(self._part, len(self._pages), len(page), holds)
        self._places.setdefault(name, []).append(place)
        self._pages.append(to_json(page))
        self._size += len(self._pages[-1])

    def head(self, tasks: list[str]) -> SnapshotHead:
        about = {"format": 1, "copy": self._copy, "part": self._part, "places": self._places}
        return SnapshotHead(self._copy, _pack([*self._pages, to_json(about)]), tasks)


class RunSnapshot:
    def __init__(self, source: SnapshotSource, run: str, head: bytes) -> None:
        self._source, self._run = source, run
        *self._last_pages, about = _unpack(head)
        self._copy, self._last_part = about["copy"], about["part"]
        self._places = {
            name: [PagePlace(*one) for one in places] for name, places in about["places"].items()
        }
        self._part = lru_cache(2)(self._read_part)
        self.hash = lru_cache(8)(self._merge)

    def names(self) -> list[str]:
        return list(self._places)

    def pages(self, name: str) -> Iterator[Any]:
        return map(self._page, self._places.get(name, ()))

    def length(self, name: str) -> int:
        return sum(place.length for place in self._places.get(name, ()))

    def field(self, name: str, field: str) -> str | None:
        if not name.endswith(":blobs"):
            return self.hash(name).get(field)
        places = (one for one in self._places.get(name, ()) if field in one.holds)
        return next((self._page(one)[field] for one in places), None)

    def entries(self, name: str, after: str, most: int) -> list[StreamEntry]:
        found: list[StreamEntry] = []
        start = _position(after)
        for place in self._places.get(name, ()):
            if len(found) < most and _position(place.holds) > start:
                found += [(id, one) for id, one in self._page(place) if _position(id) > start]
        return found[:most]

    def members(self, name: str, start: int = 0, stop: int | None = None) -> list[str]:
        found: list[str] = []
        stop = self.length(name) if stop is None else stop
        for place in self._places.get(name, ()):
            if start < place.length and stop > 0:
                found += self._page(place)[max(start, 0) : stop]
            start, stop = start - place.length, stop - place.length
        return found

    def _merge(self, name: str) -> dict[str, str]:
        return {field: text for page in self.pages(name) for field, text in page.items()}

    def _page(self, place: PagePlace) -> Any:
        pages = self._last_pages if place.part == self._last_part else self._part(place.part)
        return pages[place.number]

    def _read_part(self, number: int) -> list[Any]:
        if (data := self._source.snapshot_part(self._run, self._copy, number)) is None:
            raise Unreachable(f"Run {self._run} was retried while its past was read. Ask again.")
        return _unpack(data)


def _pack(items: list[bytes]) -> bytes:
    return zstandard.compress(b"[%b]" % b",".join(items), 1)


def _unpack(data: bytes) -> list[Any]:
    return list(from_json(zstandard.decompress(data)))


def _position(id: str) -> tuple[int, int]:
    time, _, number = id.partition("-")
    return int(time), int(number or 0)
