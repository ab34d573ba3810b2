"""`stretto pools`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from stretto.ops.cli import options, output
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.service import connect
from stretto.ops.phrases import duration

if TYPE_CHECKING:
    from stretto.engine.ledger.pools import PoolInfo
    from stretto.engine.settings import Range

app = typer.Typer()

Pool = Annotated[str, typer.Argument(metavar="POOL", help="A pool's name.")]

_POOLS = ("POOL", "WORKERS", "SLOTS", "BUSY", "BACKLOG", "OLDEST WAIT", "OVERDUE")
_WORKERS = ("WORKER", "POOL", "SLOTS", "BUSY", "VERSION", "STATE")


@app.callback(invoke_without_command=True)
def show(context: typer.Context, url: options.Url = None, as_json: options.Json = False) -> None:
    """Show each pool's workers and backlog, or resize or drain one."""
    if context.invoked_subcommand:
        context.obj = {"url": url, "json": as_json}
        return

    from stretto.engine.ledger.records import CONTROL

    with connect(url) as service:
        found = service.services.ledger.workers.pools()
    # Every worker serves `control`, which is of interest only when work waits there.
    pools = [pool for pool in found if pool.name != CONTROL or pool.backlog or pool.overdue]
    if as_json:
        output.write_json(pools)
    elif not pools:
        output.say("No pool has a worker or any work. Start one with `stretto worker -s SKILLS`.")
    else:
        output.write_table([_POOLS, *map(_pool_row, pools)])
        if rows := [row for pool in pools if pool.name != CONTROL for row in _worker_rows(pool)]:
            output.write("")
            output.write_table([_WORKERS, *rows])


@app.command()
def resize(
    context: typer.Context,
    pool: Pool,
    slots: Annotated[
        str, typer.Argument(metavar="N", help="Slots for each worker, or MIN,MAX to autoscale.")
    ],
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Change the slots of a pool's live workers. Running steps go on."""
    from stretto.ops import pools

    bounds = parse_slots(slots)
    with connect(url or context.obj["url"]) as service:
        names = pools.resize(service.services.settings, pool, bounds)
    noun = "slot" if bounds.max == 1 else "slots"
    _report(names, f"now has {bounds} {noun}.", as_json or context.obj["json"])


@app.command()
def drain(
    context: typer.Context,
    pool: Pool,
    worker: Annotated[
        str | None, typer.Option("--worker", metavar="NAME", help="Only this worker.")
    ] = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Have a pool's workers finish their steps, take no more, and exit.

    It waits however long they take. A service manager that restarts whatever exits will undo it.
    """
    from stretto.ops import pools

    with connect(url or context.obj["url"]) as service:
        names = pools.drain(service.services.settings, pool, worker)
    _report(names, "will exit when its steps have ended.", as_json or context.obj["json"])


def parse_slots(text: str) -> "Range":
    from stretto.engine.settings import Range

    least, comma, most = text.partition(",")
    try:
        return Range(min=int(least), max=int(most if comma else least))
    except ValueError:
        raise BadUsage(
            f"'{text}' is not a number of slots. Give one from 1 up, such as 8, or the least and "
            "then the most, such as 2,16."
        ) from None


def _report(names: list[str], news: str, as_json: bool) -> None:
    if as_json:
        output.write_json({"workers": names})
    else:
        output.write("\n".join(f"{name} {news}" for name in names))


def _pool_row(pool: "PoolInfo") -> tuple[str, ...]:

    counts = len(pool.workers), pool.slots, sum(one.busy for one in pool.workers), pool.backlog
    waited = duration(pool.oldest_wait) if pool.backlog else "-"
    return pool.name, *(f"{count:,}" for count in counts), waited, f"{pool.overdue:,}"


def _worker_rows(pool: "PoolInfo") -> Iterator[tuple[str, ...]]:
    for one in pool.workers:
        size = f"autoscaling {one.autoscale}" if one.autoscale else "fixed"
        state = "draining" if one.draining else size
        yield one.name, pool.name, f"{one.slots:,}", f"{one.busy:,}", one.version, state
