"""`stretto run` and `stretto submit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stretto.ops.cli import options, output
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.outcome import announce, result_of
from stretto.ops.cli.service import connect, settings_from

if TYPE_CHECKING:
    from stretto.engine.client.run import Run
    from stretto.ops.cli.request import RunArguments


def _request(
    flow: Annotated[
        Path,
        Argument(
            metavar="FLOW",
            help="A file, a function as skills.py:NAME, or a deployed NAME or NAME@VERSION.",
        ),
    ],
    assignments: Annotated[
        list[str] | None,
        Option(
            "--input",
            "-i",
            metavar="NAME=VALUE",
            help="One input. NAME=@FILE reads it from a file. It may repeat.",
        ),
    ] = None,
    inputs: Annotated[
        Path | None, Option(metavar="FILE", help="A JSON or YAML file of inputs. -i overrides it.")
    ] = None,
    key: Annotated[
        str | None, Option("--key", metavar="KEY", help="The same key always gives the same run.")
    ] = None,
    tenant: Annotated[
        str | None, Option(metavar="NAME", help="The tenant that the run belongs to.")
    ] = None,
    permission: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A permission that the run holds. It may repeat."),
    ] = None,
    at: Annotated[
        str | None, Option(metavar="WHEN", help="Start after a duration, or at an ISO time.")
    ] = None,
    priority: Annotated[int, Option(metavar="N", help="From 0 to 10. Higher goes first.")] = 0,
    label: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A label to find the run by. It may repeat."),
    ] = None,
) -> "RunArguments":
    from stretto.engine.client.selection import read_labels
    from stretto.ops.cli.request import RunArguments

    labels = read_labels(label or ())
    return RunArguments(
        flow, assignments or (), inputs, key, tenant, permission or (), at, priority, labels
    )


@options.including(_request)
def run(
    request: "RunArguments",
    skills: options.Skills = None,
    app: options.App = None,
    timeout: options.Timeout = None,
    url: options.Url = None,
    mock: Annotated[
        bool, Option("--mock", help="Rehearse it with placeholders, touching nothing outside.")
    ] = False,
    in_process: Annotated[
        bool, Option("--in-process", help="Take every step in this process, for breakpoint().")
    ] = False,
    osoplog: Annotated[
        Path | None, Option("--osoplog", metavar="FILE", help="Write the run's record, as OSOP.")
    ] = None,
    verbose: options.Verbose = False,
    log_level: options.LogLevel = None,
    as_json: options.AlwaysJson = False,
) -> None:
    """Run a workflow to its end, and print its output.

    With no URL, it brings its own Redis and workers. Questions are put on the terminal.
    """
    from stretto.ops.cli import rehearsal
    from stretto.ops.cli.interrupts import Interrupts, wait_or_cancel
    from stretto.ops.cli.progress.display import display
    from stretto.ops.cli.prompter import Prompter
    from stretto.ops.cli.run_setup import set_up, set_up_in_process

    if in_process and (mock or timeout is not None):
        raise BadUsage("--in-process runs real steps, with no timeout. Drop --mock and --timeout.")
    interrupts = Interrupts()
    output.reserve_stdout()
    with display(plain=in_process) as screen, ExitStack() as stack:
        if osoplog:
            options.check_writable(osoplog)
        settings, request = request.loaded(settings_from(url, skills, log_level=log_level, app=app))
        prepare = rehearsal.set_up if mock else set_up_in_process if in_process else set_up
        setup = prepare(settings, request, stack)
        # From here on, a signal must not leave a run behind that nobody has cancelled.
        interrupts.defer()
        started = setup.ready.submit(setup.client)
        if osoplog:
            stack.callback(_write_osoplog, started, osoplog, rehearsed=mock)
        if mock:
            stack.callback(rehearsal.conclude, started)
        events = screen.follow(started, Prompter(started, flags=setup.flags), work=setup.work)
        wait_or_cancel(started, events, interrupts, timeout)
        result = result_of(started, verbose=verbose)
    output.write_json(result)


@options.including(_request)
def submit(
    request: "RunArguments",
    skills: options.Skills = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Start a run, and print its ID.

    It needs -s only for skills that no worker has published yet.
    """
    from stretto.compose.catalog import Catalog
    from stretto.engine.client.views import Waiting
    from stretto.engine.ledger.records import CONTROL
    from stretto.ops.cli.project import load_skills
    from stretto.ops.cli.request import combined, publish_missing

    settings, request = request.loaded(settings_from(url, skills))
    if settings.remote:
        with connect(settings) as service:
            announce(request.read(service.client).submit(service.client), as_json)
        return
    own = load_skills(settings).catalog if settings.skills else Catalog()
    with connect(settings, durable=True) as service:
        shared = service.services.ledger.catalog.read()
        checked = request.check(combined(own, shared), service.services.ledger)
        publish_missing(service.services.ledger.catalog, own, checked.program)
        started = checked.submit(service.client)
        announce(started, as_json)
        served = service.served_pools()
        missing = checked.program.pools - served or ({CONTROL} if not served else set())
        if missing and not started.status().ended:
            for pool in sorted(missing):
                output.say(f"The run will wait for {Waiting('pool', pool, '')}.")


def _write_osoplog(run: "Run", path: Path, *, rehearsed: bool) -> None:
    from stretto.ops.osoplog import osoplog_of

    path.write_text(osoplog_of(run, rehearsed=rehearsed), "utf-8")
    output.say(f"The run's record is in {path}.")
