"""The list of commands, and the entry point."""

from collections.abc import Callable
from typing import Annotated

import typer

from stretto.ops.cli import exits, output
from stretto.ops.cli.commands import (
    answer,
    check,
    compile,
    demo,
    deploy,
    follow,
    rewind,
    run,
    runs,
    skills,
    worker,
)

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Run workflows": [run.run, run.submit, worker.worker, demo.demo],
    "Follow runs": [follow.status, follow.result, follow.watch, follow.cancel, runs.runs],
    "Answer questions": [answer.questions, answer.answer],
    "Look back": [rewind.steps, rewind.state, rewind.checkpoints, rewind.retry, rewind.fork],
    "Deploy workflows": [deploy.deploy, deploy.undeploy, deploy.workflows],
    "Write workflows": [check.check, check.draw, compile.compile, skills.skills, check.schema],
}

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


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


def main() -> None:
    output.use_utf8()
    with exits.explained():
        # Not standalone, so that Typer's complaints, which quote arguments, are made safe too.
        exits.finish(app(prog_name="stretto", standalone_mode=False))
