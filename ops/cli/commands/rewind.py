"""Time travel: `steps`, `osoplog`, `state`, `checkpoints`, `retry`, `dismiss` and `fork`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stretto.ops.cli import options, output
from stretto.ops.cli.bulk import RunTargets
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.outcome import announce
from stretto.ops.cli.run_address import RunAddress, RunKey
from stretto.ops.cli.service import connect
from stretto.ops.phrases import cost, duration, failure, moment, step_name

if TYPE_CHECKING:
    from stretto.engine.client.views import StepInfo
    from stretto.engine.graphs.checkpoint import Checkpoint


@options.including(RunAddress)
def steps(address: RunAddress, as_json: options.Json = False) -> None:
    """List each attempt of a run's steps, with its time, its cost and the guards' decisions."""
    with address.find() as run:
        found = run.steps()
    header = ("PATH", "STEP", "STATUS", "ATTEMPT", "TOOK", "COST", "NOTES")
    output.write_list(found, as_json, header, _step_row, "No step has ended yet.")


@options.including(RunAddress)
def osoplog(address: RunAddress) -> None:
    """Print a run's record in OSOP's format, to be saved as a .osoplog file."""
    from stretto.ops.osoplog import osoplog_of

    with address.find() as run:
        output.write(osoplog_of(run).rstrip("\n"))


@options.including(RunAddress)
def state(
    address: RunAddress,
    at: options.AtStep = None,
    as_json: options.AlwaysJson = False,
) -> None:
    """Print a run's state: as it is now, or just after a step."""
    with address.find() as run:
        output.write_json(run.state(at))


def checkpoints(
    id: Annotated[
        str | None, Argument(metavar="TASK", help="A graph step's task ID or, with --at, a run's.")
    ] = None,
    key: RunKey = None,
    at: options.AtStep = None,
    thread: Annotated[str | None, Option(metavar="NAME", help="A named thread instead.")] = None,
    tenant: Annotated[str | None, Option(metavar="NAME", help="The thread's or key's.")] = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """List a graph's checkpoints, oldest first. --json has their states too."""
    if [id, key, thread].count(None) != 2 or (key is not None and not at):
        raise BadUsage("Give a step's task ID, a run's ID or --key with --at, or --thread.")
    with connect(url) as service:
        if at and thread is None:
            found = service.client.get(id, key=key, tenant=tenant).checkpoints(at)
        else:
            found = service.client.checkpoints(id, thread=thread, tenant=tenant)
    hint = "No checkpoints were found. For a run's ID, name its graph step with --at."
    header = ("CHECKPOINT", "SUBGRAPH", "STEP", "TIME", "NEXT")
    output.write_list(found, as_json, header, _row, hint)


@options.including(RunTargets)
def retry(
    targets: RunTargets,
    tolerated: Annotated[
        bool, Option("--tolerated", help="Also the items that an `each` tolerated.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Only the undos that failed.")] = False,
    as_json: options.Json = False,
) -> None:
    """Repeat the failed, cancelled and undone steps of a run, or of all that fit the filters."""
    if tolerated and undo:
        raise BadUsage("Give --tolerated or --undo, not both.")
    if not (address := targets.one()):
        action = "retry-undo" if undo else "retry-tolerated" if tolerated else "retry"
        targets.act_on_all(action, as_json)
        return
    with address.find() as run:
        announce(run.retry_undo() if undo else run.retry(tolerated=tolerated), as_json)


@options.including(RunTargets)
def dismiss(targets: RunTargets, as_json: options.Json = False) -> None:
    """Say that you have made up for a run's failed undos, so that it needs no more attention."""
    if not (address := targets.one()):
        targets.act_on_all("dismiss", as_json)
        return
    with address.find() as run:
        announce(run.dismiss(), as_json)


@options.including(RunAddress)
def fork(
    address: RunAddress,
    at: Annotated[str, Option("--at", metavar="STEP", help="The step to go on after.")],
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A state key to set. It may repeat."),
    ] = None,
    checkpoint: Annotated[
        str | None, Option(metavar="ID", help="Go on inside a graph step, from this checkpoint.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Start a new run that reuses this one up to a step, and print its ID."""
    from stretto.ops.cli.inputs import read_assigned, split_assignments

    texts = split_assignments(changes or (), "--set")
    with address.find() as run:
        values = read_assigned(texts, run.input_schemas() or {})
        announce(run.fork(at, values, checkpoint=checkpoint), as_json)


def _step_row(step: "StepInfo") -> tuple[str, ...]:

    notes = [f"{guard}: {decision}" for guard, decision in step.detail.get("guards", {}).items()]
    notes += [f"task {step.task_id}"] if step.kind == "graph" else []
    notes += [failure(step.error, with_step=False)] if step.error else []
    return (
        step.path,
        step.id or step.skill or step_name(step.path, step.kind),
        step.status,
        str(step.attempt),
        duration((step.ended_at - step.started_at).total_seconds()),
        ", ".join(cost(step.tokens, step.usd, step.detail.get("unpriced", 0))),
        "; ".join(notes),
    )


def _row(checkpoint: "Checkpoint") -> tuple[str, ...]:

    nodes = "/".join(part.partition(":")[0] for part in checkpoint.namespace.split("|"))
    next = ", ".join(checkpoint.next)
    return checkpoint.id, nodes, str(checkpoint.step), moment(checkpoint.time), next
