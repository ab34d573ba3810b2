"""What each worker was started with. The catalog and the shared limits follow from it.

The hash `roster` has a field `edition:DIGEST` for each set of code and settings that workers run,
`worker:ID` with each worker's edition and start, and `revision`, which counts its changes.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from stretto.engine.ledger.connection import key
from stretto.engine.ledger.records import dump, parse
from stretto.engine.settings import LabelQuota, Tenant
from stretto.skills.options import Rate

KEY = key("roster")
SHARED_LIMITS = ("rates", "tenants", "quotas")
#: Seconds without a heartbeat, after which a worker whose connection is gone is dead.
_LATE = 0.5


class Edition(BaseModel):
    """What the replicas of one worker have in common."""

    #: A digest of each of its entries in the catalog, by the entry's field there.
    entries: dict[str, str]
    modules: list[str] = []
    pools: list[str] = []
    rates: dict[str, Rate] = {}
    tenants: dict[str, Tenant] = {}
    quotas: dict[str, LabelQuota] = {}
    #: Without a password. Empty if it is the ledger's Redis.
    broker: str = ""
    has_blob_store: bool = False
    #: It serves one command, such as `stretto run`, and says nothing about the service's own code.
    temporary: bool = False
    #: When the last of its workers started and when it was found gone, in seconds on Redis's clock.
    started: float = 0
    left: float | None = None


@dataclass(frozen=True, slots=True)
class Enrolled:
    edition: Edition
    started: float


@dataclass(frozen=True, slots=True)
class Roster:
    now: float
    #: The live workers, by ID.
    workers: Mapping[str, Enrolled]
    #: The editions that no live worker runs, by their fields.
    former: Mapping[str, Edition]
    #: The fields of workers that are no longer registered.
    gone: list[str]
    #: False while a live worker is missing from it, as is one of an earlier release.
    complete: bool

    @classmethod
    def read(cls, client: Any) -> "Roster":
        now = clock(client)
        stored: dict[str, str] = client.hgetall(KEY)
        beats = dict(client.zrange(key("workers"), 0, -1, withscores=True))
        live = set(_live(client, beats, now))
        editions = {
            field: Edition.model_validate_json(text)
            for field, text in stored.items()
            if field.startswith("edition:")
        }
        workers, former = {}, dict(editions)
        for id in live:
            field, started = parse(stored.get(f"worker:{id}", '["",0]'))
            if field in editions:
                workers[id] = Enrolled(editions[field], started)
                former.pop(field, None)
        listed = (field for field in stored if field.startswith("worker:"))
        gone = [field for field in listed if field.removeprefix("worker:") not in beats]
        return cls(now, workers, former, gone, complete=len(workers) == len(live))

    def limits(self) -> dict[str, dict[str, Any]]:
        """By setting, each shared rate and quota as the newest worker that names it has it."""
        found: dict[str, dict[str, Any]] = {setting: {} for setting in SHARED_LIMITS}
        for one in sorted(self.workers.values(), key=lambda one: one.started):
            for setting in () if one.edition.temporary else found:
                found[setting] |= getattr(one.edition, setting)
        return found


def enrol(pipeline: Any, edition: Edition, now: float, worker: str | None = None) -> None:
    """Without a worker, for entries that a command has published ahead of the workers."""
    field = f"edition:{digest(edition.model_dump_json())}"
    pipeline.hset(KEY, field, edition.model_copy(update={"started": now}).model_dump_json())
    if worker:
        pipeline.hset(KEY, f"worker:{worker}", dump([field, now]))
    pipeline.hincrby(KEY, "revision")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def clock(client: Any) -> float:
    seconds, microseconds = client.time()
    return float(seconds + microseconds / 1e6)


def _live(client: Any, beats: Mapping[str, float], now: float) -> Iterator[str]:
    """A killed worker stays registered until a keeper notices, which takes a live one."""
    for id, beat in beats.items():
        if now - beat / 1000 < _LATE or client.pubsub_numsub(key("presence", id))[0][1]:
            yield id
