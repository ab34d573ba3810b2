"""`stretto schedule`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from stretto.ops.cli import options, output
from stretto.ops.cli.service import connect
from stretto.ops.phrases import count, outcome, zoned

if TYPE_CHECKING:
    from stretto.engine.client.schedules import ScheduledRun, ScheduleHandle, ScheduleInfo

app = Typer(help="List, pause, trigger and backfill schedules.", no_args_is_help=True)

_HEADER = ("WORKFLOW", "SCHEDULE", "ZONE", "TENANT", "NEXT RUN", "LAST RUN", "STATUS")
_Name = Annotated[str, Argument(metavar="NAME", help="A deployed workflow that has a schedule.")]


@app.command("list")
def list_schedules(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Only this one, with its times and last runs.")
    ] = None,
    tenant: Annotated[str | None, Option(metavar="NAME", help="Only this tenant's.")] = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """List the schedules, each with its next time and its last run, in its own zone."""
    with connect(url) as service:
        client = service.client
        found = client.schedules(tenant) if name is None else [client.schedule(name, tenant).info()]
    if name is None or as_json:
        nothing = "There is no schedule. `stretto deploy FLOW` starts that of a workflow."
        output.write_list(found, as_json, _HEADER, _row, nothing)
    else:
        output.write_table(list(_facts(found[0])))


@app.command()
def pause(name: _Name, url: options.Url = None, as_json: options.Json = False) -> None:
    """Start no more runs until it is resumed. Those that it has started go on."""
    with _schedule(name, url) as schedule:
        info = schedule.pause()
    if as_json:
        output.write_json(info)
    else:
        output.write(f"{name} is paused. `stretto schedule resume` starts it again.")


@app.command()
def resume(name: _Name, url: options.Url = None, as_json: options.Json = False) -> None:
    """Go on from its next time. `backfill` starts those that passed while it was paused."""
    with _schedule(name, url) as schedule:
        info = schedule.resume()
    if as_json:
        output.write_json(info)
    else:
        output.write(f"{name} is active. Next: {_next(info)}.")


@app.command()
def trigger(
    name: _Name,
    key: Annotated[
        str | None, Option("--key", metavar="KEY", help="The same key gives the same run.")
    ] = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Start a run for the present moment, and print its ID."""
    with _schedule(name, url) as schedule:
        run = schedule.trigger(key)
        if as_json:
            output.write_json({"id": run.id, "scheduled_at": run.scheduled_at})
        else:
            output.write(run.id)


@app.command(epilog="Example: stretto schedule backfill etl --since 2026-01-01 --until 2026-02-01")
def backfill(
    name: _Name,
    since: Annotated[
        str,
        Option(
            metavar="WHEN",
            help="A date, a time, or how long ago, as in 7d. By default in the schedule's zone.",
        ),
    ],
    until: Annotated[
        str | None, Option(metavar="WHEN", help="The same, and itself left out. By default, now.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list the times.")] = False,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Start a run for each time in a period that has had none.

    It does not wait for the runs. It is safe to interrupt and to repeat.
    """
    with _schedule(name, url) as schedule:
        done = schedule.backfill(since, until, dry_run=dry_run, progress=_show_progress)
    if as_json:
        output.write_json(done)
        return
    columns = [map(zoned, done.times)] if dry_run else [done.runs, map(zoned, done.times)]
    output.write_table(list(zip(*columns, strict=True)))
    output.say(
        f"{'Would start' if dry_run else 'Started'} {count(len(done.times), 'run')}. "
        f"{count(done.skipped, 'time')} of the period already had one."
    )


@contextmanager
def _schedule(name: str, url: str | None) -> Iterator["ScheduleHandle"]:
    with connect(url) as service:
        yield service.client.schedule(name)


def _show_progress(done: int, total: int) -> None:
    output.say(f"Submitted {done:,} of {total:,}.")


def _next(info: "ScheduleInfo") -> str:
    return "paused" if info.paused_at else next(map(zoned, info.next_runs), "never")


def _outcome(run: "ScheduledRun") -> str:
    said = outcome(run.status or "unknown", run.tolerated)
    return said + (", needs attention" if run.attention else "")


def _row(info: "ScheduleInfo") -> tuple[str, ...]:
    last = next(((zoned(one.scheduled_at), _outcome(one)) for one in info.last_runs), ("", ""))
    return info.name, info.cron, info.timezone, info.tenant, _next(info), *last


def _facts(info: "ScheduleInfo") -> Iterator[tuple[str, str]]:
    yield from (("schedule", info.in_words), ("overlap", info.overlap), ("tenant", info.tenant))
    yield from (("next", time) for time in [*map(zoned, info.next_runs)] or [_next(info)])
    for run in info.last_runs:
        yield "last", f"{zoned(run.scheduled_at)} {run.id} {run.cause} {_outcome(run)}"
