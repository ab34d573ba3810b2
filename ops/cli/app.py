"""The list of commands, and the entry point."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from stretto.ops.cli import exits, output
from stretto.ops.cli.commands import (
    answer,
    audit,
    check,
    compile,
    delete,
    demo,
    deploy,
    doctor,
    eval_router,
    eval_workflow,
    flower,
    follow,
    keys,
    logs,
    pools,
    rewind,
    route,
    run,
    runs,
    schedule,
    serve,
    signal,
    skills,
    up,
    worker,
)
from stretto.ops.cli.packs.group import HELP_FLAGS, PackGroup, bare_flags
from stretto.ops.cli.run_address import RunCommand

_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Run workflows": (run.run, run.submit, worker.worker, demo.demo),
    "Follow runs": (follow.status, follow.result, follow.watch, follow.cancel, runs.runs),
    "Answer and signal": (answer.questions, answer.answer, signal.signal),
    "Look back": (
        rewind.steps,
        logs.logs,
        rewind.state,
        rewind.checkpoints,
        rewind.osoplog,
        rewind.retry,
        rewind.dismiss,
        rewind.fork,
    ),
    "Deploy workflows": (deploy.deploy, deploy.undeploy, deploy.workflows),
    "Operate": (up.up, serve.serve, flower.flower, audit.audit, doctor.doctor, delete.delete),
    "Write workflows": (
        check.check,
        check.draw,
        compile.compile,
        skills.skills,
        route.route,
        check.schema,
    ),
}
#: Shown under a command's help, and after a mistake in its arguments.
_EXAMPLES: dict[Callable[..., None], str] = {
    run.run: 'Example: stretto run flow.yaml -s skills.py -i text="two words"',
    run.submit: 'Example: stretto submit flow.yaml -i text="two words"',
    signal.signal: "Example: stretto signal --key order-17 paid '{\"amount\": 5}'",
    check.check: "Example: stretto check flow.yaml -s skills.py",
}

app = typer.Typer(
    cls=PackGroup,
    context_settings={"help_option_names": HELP_FLAGS},
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(cls=RunCommand, rich_help_panel=panel, epilog=_EXAMPLES.get(command))(command)
evaluations = typer.Typer(
    cls=PackGroup, help="Measure against labelled cases.", no_args_is_help=True
)
for command in (eval_workflow.workflow, eval_router.router):
    evaluations.command()(command)
app.add_typer(evaluations, name="eval", rich_help_panel="Write workflows")
app.add_typer(schedule.app, name="schedule", rich_help_panel="Deploy workflows")
app.add_typer(pools.app, name="pools", rich_help_panel="Operate")
app.add_typer(keys.app, name="keys", rich_help_panel="Operate")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        output.write(f"stretto {version('stretto')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Durable, budgeted workflows of Python skills on Celery and Redis."""


def chain_audit() -> None:
    main("audit")


def main(*first: str) -> None:
    output.use_utf8()
    with exits.explained():
        root = typer.main.get_command(app)
        bare_flags(root)
        # Not standalone, so that Typer's complaints, which quote arguments, are made safe too.
        exits.finish(root([*first, *sys.argv[1:]], prog_name="stretto", standalone_mode=False))
