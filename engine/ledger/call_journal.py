"""What the calls inside a step have come to, until that step moves on or fails."""

from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import Fence
from stretto.engine.ledger.values import Ref


class CallJournals:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, fence: Fence, call: str, result: Ref) -> None:
        self._connection.change("journal_call", fence.request() | {"call": call, "result": result})

    def read(self, fence: Fence) -> dict[str, Ref]:
        name = key("run", fence.run, "calls", fence.strand)
        return self._connection.do(lambda redis: dict(redis.hscan_iter(name, count=1000)))

    def get(self, fence: Fence, call: str) -> Ref | None:
        name = key("run", fence.run, "calls", fence.strand)
        ref: Ref | None = self._connection.do(lambda redis: redis.hget(name, call))
        return ref
