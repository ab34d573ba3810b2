"""A fan-out's bounds, items and outcomes. `fan.lua` opens and closes its branches."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple, NotRequired, TypedDict, cast

from stretto.compose.chunks import chunked
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import Target, dump, parse
from stretto.engine.ledger.staging import stage_hash
from stretto.engine.ledger.values import CALL_BYTES, Ref

#: Items are stored, and read, this many at a time.
PAGE = 100


class BranchEntry(Target):
    """Where a branch begins."""

    strand: str
    #: Its first cursor, in place of the fan-out's.
    seed: NotRequired[str]


class FanSettings(TypedDict, total=False):
    #: How many branches it opens by itself, how many at once, and how many it keeps in the queue.
    total: int
    limit: int
    spare: int
    #: How many may fail.
    tolerate: int
    #: The cursor that each branch starts from.
    seed: str
    #: The one entry of an `each`, with # in place of an item's index.
    entry: BranchEntry
    #: It is undoing, and so cannot be stopped.
    shielded: int
    #: Its strand decides which branches open, and is woken when more have ended than it has seen.
    steered: int
    seen: int
    #: The branch whose failure stops it.
    cause: int


class FanCounts(NamedTuple):
    opened: int = 0
    #: Opened, and not yet ended.
    open: int = 0
    ended: int = 0
    stopped: int = 0
    cause: int | None = None


class FanNews(TypedDict):
    """Of a steered fan-out: the indexes and outcomes of some branches, in the order they ended."""

    #: How many ended before these.
    after: int
    ended: Sequence[tuple[int, str]]
    counts: Mapping[str, int]


class Fans:
    """A fan-out is named by its run and by the strand that waits for it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def branches(
        self, entries: Mapping[int, BranchEntry], items: Sequence[Ref]
    ) -> tuple[dict[str, str], str | Literal[False]]:
        """For a fork's commit: its fields or, if they are large, where they are staged."""
        fields = {f"entry:{index}": dump(entry) for index, entry in entries.items()}
        pages = (
            (f"page:{number}", "\n".join(page)) for number, page in enumerate(chunked(items, PAGE))
        )
        # Only a fan-out's first fork has items, and so a hash that it may replace.
        if not items or sum(map(len, chain(items, fields.values()))) <= CALL_BYTES:
            return fields | dict(pages), False
        return {}, stage_hash(self._connection, chain(fields.items(), pages))

    def counts(self, run: str, parent: str) -> FanCounts:
        fan = parse(self._connection.do(lambda redis: redis.hget(key("run", run, "fans"), parent)))
        return FanCounts(**{name: int(fan[name]) for name in FanCounts._fields if name in fan})

    def news(self, run: str, parent: str, after: int | None) -> FanNews:
        """By default, after those that its strand has `seen`."""
        request = {"run": run, "parent": parent, "most": 20 * PAGE}
        place = {} if after is None else {"seen": after}
        return cast(FanNews, self._connection.ask("news", request | place))

    def items(self, run: str, parent: str, page: int) -> list[Ref]:
        return self._read(run, parent, [f"page:{page}"])[0].split("\n")

    def outcomes(self, run: str, parent: str, indexes: Sequence[int]) -> dict[int, str]:
        """A branch has none until it ends, nor if it was dropped when its fan-out stopped."""
        texts = self._read(run, parent, [f"out:{index}" for index in indexes])
        return {index: text for index, text in zip(indexes, texts, strict=True) if text}

    def _read(self, run: str, parent: str, fields: list[str]) -> list[str]:
        return self._connection.fields(key("run", run, "branches", parent), fields)
