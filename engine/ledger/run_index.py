"""Finding the runs that are in Redis."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import dump
from stretto.engine.ledger.reports import RunPlace, RunRecord

_RUNS, _ATTENTION = key("runs"), key("attention")
_FIELDS = (
    "tenant",
    "status",
    "workflow",
    "parent",
    "name",
    "labels",
    "created",
    "tolerated",
    "fork_of",
)
#: How many runs one call passes over, which takes Redis a few milliseconds.
_SIFTED = 4000

#: The runs in Redis, those of them that history lacks, or all that need attention.
Index: TypeAlias = Literal["runs", "live", "attention"]


class RunFacts(NamedTuple):
    """What filters look at."""

    tenant: str
    status: str
    workflow: str
    #: Empty if it has none.
    parent: str
    key: str | None
    labels: Mapping[str, str]
    #: Milliseconds since the epoch.
    created: int
    tolerated: int
    fork_of: str | None

    @classmethod
    def of(cls, run: RunRecord) -> "RunFacts":
        about = run["tenant"], run["status"], run["workflow"], run["parent"] or "", run["key"]
        created = round(run["created_at"] * 1000)
        return cls(
            *about, run.get("labels", {}), created, run.get("tolerated", 0), run.get("fork_of")
        )


class Sieve(NamedTuple):
    """What Redis can tell of a search. See `sieve.lua`."""

    #: For some fields of a run's hash, the values that they may have.
    among: Mapping[str, Sequence[str]] = {}
    labels: Mapping[str, str] = {}
    key_part: str = ""
    #: Milliseconds since the epoch.
    since: int = 0
    within: Index = "live"
    #: Not those that are known to be waiting.
    awake: bool = False


class RunIndex:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def sift(
        self, sieve: Sieve, before: RunPlace | None, wanted: int
    ) -> tuple[list[RunPlace], RunPlace | None]:
        """Up to about so many runs that may fit, newest first, and where to go on from."""
        request = {
            "index": sieve.within,
            "latest": str(before.created) if before else "+inf",
            "since": str(sieve.since),
            "among": {name: dict.fromkeys(some, True) for name, some in sieve.among.items()},
            "labels": [dump({name: value})[1:-1] for name, value in sieve.labels.items()],
            "key_part": sieve.key_part.casefold(),
            "awake": sieve.awake,
        }
        reply = self._connection.ask("sift", request | {"wanted": wanted, "most": _SIFTED})
        passed = (RunPlace(*one) for one in reply["passed"])
        last = RunPlace(*reply["last"]) if "last" in reply else None
        return [place for place in passed if before is None or place < before], last

    def facts(self, ids: Sequence[str]) -> dict[str, RunFacts | None]:
        """By ID. None for a run that has left Redis."""
        found = self._connection.each(
            ids, lambda pipeline, id: pipeline.hmget(key("run", id), _FIELDS)
        )
        return {id: _facts(row) if row[0] else None for id, row in zip(ids, found, strict=True)}

    def count_needing_attention(self) -> int:
        return int(self._connection.do(lambda redis: redis.zcard(_ATTENTION)))

    def beginning_with(self, prefix: str) -> set[str]:
        """It passes over every run."""
        return self._connection.do(
            lambda redis: {id for id, _ in redis.zscan_iter(_RUNS, f"{prefix}*", count=5000)}
        )

    def running(self) -> Iterator[list[str]]:
        """In pages, the IDs of the runs that have started and not ended."""
        sieve, before = Sieve({"status": ["running"]}), None
        while True:
            places, before = self.sift(sieve, before, _SIFTED // 4)
            yield [place.id for place in places]
            if before is None:
                return


def _facts(row: Sequence[Any]) -> RunFacts:
    tenant, status, workflow, parent, name, labels, created, tolerated, fork_of = row
    about = tenant, status, workflow, parent or "", name or None
    found = json.loads(labels) if labels else {}
    return RunFacts(*about, found, int(created), int(tolerated or 0), fork_of or None)
