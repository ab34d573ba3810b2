"""The pools as operators see them: their workers, and the work that waits for them."""

from dataclasses import dataclass

from stretto.engine.ledger.connection import Ledger
from stretto.engine.ledger.records import millis, parse


@dataclass(frozen=True, slots=True)
class WorkerInfo:
    #: As Celery and Flower know it.
    name: str
    version: str
    slots: int
    busy: int


@dataclass(frozen=True, slots=True)
class PoolInfo:
    name: str
    #: A worker that serves several pools is listed under each, with all its slots.
    workers: tuple[WorkerInfo, ...]
    slots: int
    #: Steps that could start now, with the items that a fan-out has not queued yet.
    backlog: int
    #: Seconds for which the oldest of them has waited.
    oldest_wait: float
    #: Timers that have passed, and other work that only a live worker can wake.
    overdue: int


def survey(ledger: Ledger, lease: float) -> list[PoolInfo]:
    """Every pool that has a worker or has ever had work, by name."""
    reply = ledger.ask("survey", lease=millis(lease))
    workers: dict[str, list[WorkerInfo]] = {}
    for entry in reply["workers"].values():
        about = parse(entry["about"])
        worker = WorkerInfo(about["name"], about["version"], about["slots"], entry["busy"])
        for pool in about["pools"]:
            workers.setdefault(pool, []).append(worker)
    found = []
    for name in sorted({*reply["pools"], *workers}):
        work, own = reply["pools"].get(name, {}), workers.get(name, [])
        found.append(
            PoolInfo(
                name=name,
                workers=tuple(sorted(own, key=lambda worker: worker.name)),
                slots=sum(worker.slots for worker in own),
                backlog=work.get("backlog", 0),
                oldest_wait=(reply["now"] - work.get("since", reply["now"])) / 1000,
                overdue=work.get("overdue", 0),
            )
        )
    return found
