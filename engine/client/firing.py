"""Starts a schedule's run, whether its time has come, or a person has asked for it."""

from typing import Literal

from stretto.compose.catalog import Deployment
from stretto.compose.parse import parse_workflow
from stretto.compose.schedule import Schedule
from stretto.engine.client.order import Order
from stretto.engine.ledger.new_run import Turn
from stretto.engine.ledger.records import DueTime, Firing, millis


def schedule_of(deployed: Deployment) -> Schedule | None:
    return parse_workflow(deployed.flows[deployed.name]).schedule


def order_for(
    deployed: Deployment,
    schedule: Schedule,
    time: float,
    cause: Literal["schedule", "trigger", "backfill"],
    due: DueTime | None = None,
) -> Order:
    """`time` is the one that the run is for, in seconds."""
    firing = Firing(
        name=deployed.name,
        cause=cause,
        time=millis(int(time)),
        scheduled_at=schedule.local(time).isoformat(timespec="seconds"),
        alone=schedule.overlap != "allow",
        due=due or False,
    )
    return Order(deployed, None, deployed.tenant, list(deployed.permissions), firing=firing)


def turn_of(firing: Firing, own: Turn | None) -> Turn | None:
    """The workflow's `own` concurrency decides. Without that, runs that must not overlap queue."""
    if own is None:
        return Turn(f"schedule:{firing['name']}", 1, replace=False) if firing["alone"] else None
    # Or each run of a backfill would cancel the one before.
    return own._replace(replace=False) if firing["cause"] == "backfill" else own
