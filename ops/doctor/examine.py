"""Runs every check."""

from collections.abc import Callable, Iterator, Mapping

from stretto.engine.errors import RedisRefused, Unreachable
from stretto.engine.runtime.services import Services
from stretto.ops.doctor import attention, history, redis, timers, workers
from stretto.ops.doctor.findings import DoctorFinding

CHECKS: Mapping[str, Callable[[Services], Iterator[DoctorFinding]]] = {
    "redis": redis.check,
    "workers": workers.check,
    "timers": timers.check,
    "history": history.check,
    "attention": attention.check,
}


def examine(services: Services) -> list[DoctorFinding]:
    """Raises `Unreachable` if Redis does not answer at all."""
    services.ledger.server.ping()
    findings: list[DoctorFinding] = []
    for part, check in CHECKS.items():
        try:
            findings += check(services)
        except (RedisRefused, Unreachable) as error:
            # A server that is full or too old refuses some requests, and the rest may say why.
            cause = str(error)
            fix = "Mend any other finding first, or let this Redis user run the command."
            findings.append(DoctorFinding(f"{part}.unchecked", cause, fix))
    return findings
