"""The commands that follow a run: `status`, `result`, `watch` and `cancel`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from stretto.ops.cli import options, output
from stretto.ops.cli.bulk import RunTargets
from stretto.ops.cli.outcome import result_of
from stretto.ops.cli.run_address import RunAddress
from stretto.ops.phrases import failure, moment, spent

if TYPE_CHECKING:
    from stretto.engine.client.views import RunInfo


@options.including(RunAddress)
def status(address: RunAddress, as_json: options.Json = False) -> None:
    """Say how a run is doing, and what it is waiting for."""
    from stretto.ops.cli.prompter import with_hint

    with address.find() as run:
        info = run.info()
        if as_json:
            result = run.result() if info.status == "succeeded" else None
            more = {"questions": run.questions(), "scheduled_at": run.scheduled_at}
            output.write_json(asdict(info) | {"output": result} | more)
        else:
            asked = [("question", f"{one.id}: {with_hint(one)}") for one in run.questions()]
            facts = [*_facts(info), ("scheduled for", run.scheduled_at or "")]
            output.write_table([*(row for row in facts if row[1]), *asked])


@options.including(RunAddress)
def result(
    address: RunAddress,
    timeout: Annotated[
        float | None, options.timeout("Stop waiting after, say, 5m. The run goes on.")
    ] = None,
    verbose: options.Verbose = False,
    as_json: options.AlwaysJson = False,
) -> None:
    """Wait for a run, and print its output."""
    with address.find() as run:
        output.write_json(result_of(run, timeout, verbose=verbose))


@options.including(RunAddress)
def watch(
    address: RunAddress,
    as_json: Annotated[bool, typer.Option("--json", help="Print one event per line.")] = False,
    verbose: options.Verbose = False,
) -> None:
    """Follow a run from its start to its end. Ctrl-C leaves it running."""
    from stretto.ops.cli.progress.display import display

    with address.find() as run:
        if as_json:
            for event in run.events():
                output.write_json(event, one_line=True)
        else:
            with display(as_result=True) as screen:
                for _ in screen.follow(run):
                    pass
        if run.status() != "succeeded":
            result_of(run, verbose=verbose)


@options.including(RunTargets)
def cancel(targets: RunTargets, as_json: options.Json = False) -> None:
    """Stop a run, or all that fit the filters, and have their work undone."""
    if not (address := targets.one()):
        targets.act_on_all("cancel", as_json)
        return
    with address.find() as run:
        cancelled, now = run.cancel(), run.status()
    if as_json:
        output.write_json({"id": run.id, "cancelled": cancelled, "status": now})
    elif not cancelled:
        output.write(f"Run {run.id} had already ended: {now}.")
    elif now.ended:
        output.write(f"Run {run.id} is {now}.")
    else:
        output.write(f"Run {run.id} is being cancelled. `stretto watch {run.id}` follows it.")


def _facts(info: "RunInfo") -> Iterator[tuple[str, str]]:

    yield "run", info.id
    yield "workflow", f"{info.workflow}@{info.version}" if info.version else info.workflow
    yield "status", info.status
    yield "attention", info.attention or ""
    yield from (("waiting for", str(wait)) for wait in info.waiting_for)
    yield "error", failure(info.error) if info.error else ""
    yield "usage", spent(info.usage)
    yield "tenant", info.tenant
    yield "key", info.key or ""
    yield from (("label", f"{name}={value}") for name, value in info.labels.items())
    yield "parent", info.parent or ""
    yield "created", moment(info.created_at)
    yield "ended", moment(info.ended_at) if info.ended_at else ""
