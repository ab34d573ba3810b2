"""Timers and schedules, which any live worker fires within a second."""

from collections.abc import Iterator

from stretto.engine.runtime.services import Services
from stretto.ops.doctor.findings import DoctorFinding, some

#: Seconds.
LATE = 10


def check(services: Services) -> Iterator[DoctorFinding]:
    ledger = services.ledger
    if timers := ledger.agenda.count_late(LATE):
        yield DoctorFinding(
            "timers.overdue",
            f"Sleeps, retries or time limits are over {LATE} s late ({timers}).",
            "Start a worker. If there is one, look for `keeper.error` in its log.",
        )
    now, due = ledger.schedules.due(patience=None)
    late = (name for name, since in due.items() if now - since / 1000 > LATE)
    # A firing may stay due for as long as the last one's run goes on.
    if names := [name for name in late if not ledger.schedules.is_running(name)]:
        yield DoctorFinding(
            "timers.unscheduled",
            f"The schedule of {some(names)} is over {LATE} s late.",
            "Start a worker. If there is one, `schedule.unfired` in its log says why.",
        )
