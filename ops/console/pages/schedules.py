"""The schedules, and what a person can do to one."""

from dataclasses import dataclass

from fastapi import APIRouter, Response

from stretto.compose.errors import InvalidInput
from stretto.engine.client.schedules import Stride, strides
from stretto.ops.api.routes.dependencies import TheSchedules
from stretto.ops.console.web.carried import dump_carried, read_carried
from stretto.ops.console.web.urls import url
from stretto.ops.console.web.view import TheFields, TheView, redirect, slow, threaded

router = APIRouter()


@dataclass(slots=True)
class BackfillProgress:
    """The page holds it between two requests, so that the server need not."""

    #: Not what was typed: `7d` would have moved on by the time that it is confirmed.
    left: list[Stride]
    done: int = 0
    has_started_any: bool = False


@router.get("/schedules")
@threaded
def list_schedules(view: TheView, schedules: TheSchedules) -> Response:
    return view.page("schedules.html", schedules=schedules.all())


@router.get("/schedules/{name:path}")
@router.get("/backfill/{name:path}")
@threaded
def show_schedule(
    view: TheView, schedules: TheSchedules, name: str, since: str = "", until: str = ""
) -> Response:
    """With `since`, it also shows what a backfill would start, on an address of its own."""
    schedule, plan, refusal = schedules.info(name), None, ""
    if since:
        try:
            plan = schedules.backfill(name, since, until or None, dry_run=True)
        except InvalidInput as error:
            refusal = str(error)
    return view.page(
        "schedule.html",
        schedule=schedule,
        since=since,
        until=until,
        plan=plan,
        state=dump_carried(BackfillProgress([*strides(plan.times)])) if plan else "",
        progress=None,
        refusal=refusal,
    )


@router.post("/schedules/{name:path}/pause")
@threaded
def pause_schedule(view: TheView, schedules: TheSchedules, name: str) -> Response:
    schedules.pause(name)
    return redirect(url("schedules", name, did="paused"))


@router.post("/schedules/{name:path}/resume")
@threaded
def resume_schedule(view: TheView, schedules: TheSchedules, name: str) -> Response:
    schedules.resume(name)
    return redirect(url("schedules", name, did="resumed"))


@router.post("/schedules/{name:path}/trigger")
@threaded
def trigger_schedule(view: TheView, schedules: TheSchedules, name: str) -> Response:
    return redirect(url("runs", schedules.trigger(name).id))


@router.post("/schedules/{name:path}/backfill")
@slow
def backfill_schedule(
    view: TheView, schedules: TheSchedules, name: str, fields: TheFields
) -> Response:
    """One stride of it. The page asks for the next."""
    progress = read_carried(BackfillProgress, fields)
    if progress.left:
        since, until, progress.done = progress.left.pop(0)
        progress.has_started_any |= bool(schedules.backfill(name, since, until, dry_run=False).runs)
    if not progress.left:
        did = "backfilled" if progress.has_started_any else "filled"
        return redirect(url("schedules", name, did=did))
    return view.page(
        "schedule.html",
        schedule=schedules.info(name),
        since=progress.left[0].since,
        until=progress.left[-1].until,
        plan=None,
        state=dump_carried(progress),
        progress=progress,
        refusal="",
    )
