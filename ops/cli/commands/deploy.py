"""`stretto deploy`, `undeploy` and `workflows`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stretto.ops.cli import options, output
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.service import connect, settings_from
from stretto.ops.phrases import moment

if TYPE_CHECKING:
    from stretto.engine.client.views import WorkflowInfo
    from stretto.ops.cli.timetable import Timetable


def deploy(
    flows: Annotated[
        list[Path] | None,
        Argument(metavar="FLOW...", help="Files, or functions as skills.py:NAME."),
    ] = None,
    skills: options.Skills = None,
    app: options.App = None,
    tenant: Annotated[
        str | None,
        Option(metavar="NAME", help="Make it private to this one, whose runs it schedules."),
    ] = None,
    permission: Annotated[
        list[str] | None, Option(metavar="NAME", help="One that scheduled runs hold.")
    ] = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Store workflows under their names, and start their schedules.

    One that has changed gets a new version. Runs that have begun keep theirs. With only -A, each
    entry of a Celery app's beat_schedule becomes a workflow.
    """
    from stretto.compose.catalog import Catalog
    from stretto.compose.check import prepare
    from stretto.engine.interpreter.program import Program
    from stretto.ops.cli.functions import load_function, source_of
    from stretto.ops.cli.project import load_skills
    from stretto.ops.cli.request import combined, publish_missing

    if not (flows or app):
        raise BadUsage("Name a workflow, or a Celery app with -A.")
    settings = settings_from(url, skills, app=app)
    sources: list[Any] = []
    for flow in flows or ():
        settings, function = load_function(flow, settings)
        sources.append(source_of(flow, function))
    if scheduled := not flows and app:
        from stretto.ops.cli import celery_app
        from stretto.skills.celery import beat

        sources = beat.workflows(application := celery_app.loaded(settings, scheduled))
    own = load_skills(settings).catalog if settings.skills and not settings.remote else Catalog()
    with connect(settings, create=True) as service:
        if not settings.remote:
            shared = service.services.ledger.catalog
            catalog = combined(own, shared.read())
            # All are checked before any is stored.
            programs = [Program.of(prepare(one, catalog, base=None), catalog) for one in sources]
            publish_missing(shared, own, *programs)
        client, granted = service.client, permission or ()
        if scheduled:
            celery_app.refuse_taken(client, application, {one["name"] for one in sources})
        deployed = [client.deploy(one, tenant=tenant, permissions=granted) for one in sources]
        if scheduled:
            celery_app.retire(client, application, {one.name for one in deployed})
            output.say("Stop `celery beat` for this app, or each task is sent twice.")
    _list(deployed, as_json)
    for one in deployed:
        if not as_json and (timetable := _timetable(one)):
            output.write(f"\n{one.name}: {timetable}")


def undeploy(
    name: Annotated[str, Argument(metavar="NAME", help="A deployed workflow.")],
    url: options.Url = None,
) -> None:
    """Take a workflow's name and schedule out of use. Its runs go on."""
    with connect(url) as service:
        if not service.client.undeploy(name):
            fix = "`stretto workflows` lists them."
            if any(one.name == name for one in service.client.workflows()):
                fix = "It is a function, which can be submitted for as long as workers load it."
            raise BadUsage(f"No workflow is deployed as '{name}'. {fix}")
    output.write(f"{name} is no longer deployed.")


def workflows(url: options.Url = None, as_json: options.Json = False) -> None:
    """List the deployed workflows, and the functions that workers publish."""
    with connect(url) as service:
        _list(service.client.workflows(), as_json)


def _list(found: "list[WorkflowInfo]", as_json: bool) -> None:
    rows = [
        (
            one.name,
            str(one.version or "function"),
            one.schedule or "",
            moment(one.next_run) if one.next_run else "",
            one.tenant or "",
        )
        for one in found
    ]
    if as_json:
        output.write_json([_fields(one) for one in found])
    elif found:
        output.write_table([("WORKFLOW", "VERSION", "SCHEDULE", "NEXT RUN", "PRIVATE TO"), *rows])
    else:
        output.say("No workflow is deployed. `stretto deploy FLOW` stores one.")


def _fields(workflow: "WorkflowInfo") -> dict[str, object]:
    timetable = _timetable(workflow)
    return asdict(workflow) | (asdict(timetable) if timetable else {})


def _timetable(workflow: "WorkflowInfo") -> "Timetable | None":
    from stretto.compose.schedule import Schedule
    from stretto.ops.cli.timetable import Timetable

    if not workflow.schedule:
        return None
    cron, _, zone = workflow.schedule.rpartition(" ")
    return Timetable.of(Schedule(cron, zone))
