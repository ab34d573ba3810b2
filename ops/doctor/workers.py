"""The pools, and the versions of their workers."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

from stretto.engine.ledger.pools import PoolInfo
from stretto.engine.ledger.records import CONTROL
from stretto.engine.ledger.roster import SHARED_LIMITS, Roster
from stretto.engine.runtime.services import Services
from stretto.ops.doctor import skills
from stretto.ops.doctor.findings import DoctorFinding, some


def check(services: Services) -> Iterator[DoctorFinding]:
    pools = services.ledger.workers.pools()
    if not any(pool.slots for pool in pools):
        cause = "No worker is taking steps, so no run advances and no timer fires."
        yield DoctorFinding("workers.none", cause, "Start one with `stretto worker -s SKILLS`.")
    yield from _unserved(services, pools)
    yield from skills.check(services)
    yield from _skew(pools)
    yield from _disagreements(services.ledger.roster.read())


def _unserved(services: Services, pools: list[PoolInfo]) -> Iterator[DoctorFinding]:
    declared = defaultdict(list)
    for name, info in services.ledger.catalog.read().skills.items():
        if not info.built_in:
            declared[info.pool].append(name)
    waiting = {pool.name: count for pool in pools if (count := pool.backlog + pool.overdue)}
    # Any worker serves the control pool.
    served = {CONTROL} | {pool.name for pool in pools if pool.slots}
    for name in sorted({*declared, *waiting} - served):
        if name in waiting:
            need = f"steps are waiting for it ({waiting[name]})"
        else:
            need = f"it has skills ({some(declared[name])})"
        yield DoctorFinding(
            "workers.missing",
            f"The pool '{name}' has no worker, and {need}.",
            f"Start one with `stretto worker -s SKILLS --pool {name}`, or check its autoscaler.",
        )


def _skew(pools: list[PoolInfo]) -> Iterator[DoctorFinding]:
    own, others = version("stretto"), defaultdict(set)
    for worker in (worker for pool in pools for worker in pool.workers):
        if worker.version != own:
            others[worker.version].add(worker.name)
    for other, names in sorted(others.items()):
        yield DoctorFinding(
            "workers.skew",
            f"This command is Stretto {own}, but {other} runs on {some(sorted(names))}.",
            "Unless a deployment is under way, install one version everywhere and restart workers.",
        )


def _disagreements(roster: Roster) -> Iterator[DoctorFinding]:
    editions = [one.edition for one in roster.workers.values() if not one.edition.temporary]
    settings: dict[str, list[object]] = {
        **{name: [getattr(one, name) for one in editions] for name in SHARED_LIMITS},
        "broker_url": [one.broker for one in editions],
        "blob_url": [one.has_blob_store for one in editions],
    }
    for name, values in settings.items():
        if any(value != values[0] for value in values):
            yield DoctorFinding(
                "workers.disagree",
                f"The workers were started with different `{name}`.",
                "Unless a deployment is under way, give them the same settings and restart them.",
            )
