"""Starts the runs of deployed workflows that have a `schedule`."""

import logging
import time

from stretto.compose.errors import InvalidInput, InvalidWorkflow
from stretto.engine.client import submission
from stretto.engine.client.firing import order_for, schedule_of
from stretto.engine.ledger.records import DueTime, millis
from stretto.engine.runtime.services import Services
from stretto.workers.keeper.duties import Duty

log = logging.getLogger(__name__)

TICK = 0.5
_AFTER_ERROR = 10


class Scheduler(Duty):
    def __init__(self, services: Services) -> None:
        self._services = services
        #: By name, when to try again a workflow that could not be submitted.
        self._retry_at: dict[str, float] = {}

    def tick(self) -> float:
        now, due = self._services.ledger.schedules.due()
        for name, since in due.items():
            if time.monotonic() >= self._retry_at.get(name, 0):
                self._fire(name, since, now)
        return TICK

    def _fire(self, name: str, due: float, now: float) -> None:
        deployed = self._services.ledger.catalog.read().workflows.get(name)
        schedule = deployed and schedule_of(deployed)
        if not (deployed and schedule):
            return  # It has been deployed again since it was listed.
        following = schedule.following(due / 1000, now)
        times = DueTime(
            time=due, next=millis(following) if following else False, overlap=schedule.overlap
        )
        order = order_for(deployed, schedule, schedule.latest(due / 1000, now), "schedule", times)
        try:
            submission.submit(self._services, order)
        except (InvalidWorkflow, InvalidInput) as error:
            log.error("schedule.unfired: %s stays due. %s", name, error)
            self._retry_at[name] = time.monotonic() + _AFTER_ERROR
