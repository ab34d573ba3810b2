"""`stretto runs`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from stretto.ops.cli import options, output
from stretto.ops.cli.run_filters import FilterOptions
from stretto.ops.cli.service import connect
from stretto.ops.phrases import cost, duration, moment, outcome

if TYPE_CHECKING:
    from stretto.engine.client.views import RunInfo

_HEADER = (
    "ID",
    "WORKFLOW",
    "STATUS",
    "CREATED",
    "TOOK",
    "STEPS",
    "COST",
    "KEY",
    "LABELS",
    "ATTENTION",
)
_ALWAYS = _HEADER.index("KEY")


@options.including(FilterOptions)
def runs(
    chosen: FilterOptions,
    limit: Annotated[
        int, Option("--limit", "-n", metavar="N", min=1, max=1_000_000, help="How many to list.")
    ] = 20,
    before: Annotated[
        str | None, Option(metavar="ID", help="For the next page: the last ID of this one.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List runs, live and ended, newest first."""
    filters = chosen.filters()
    with connect(chosen.url) as service:
        found = service.client.runs(**filters, limit=limit + 1, before=before)
    shown = found[:limit]
    rows = {info.id: _row(info) for info in shown}
    # The last columns are left out if no run has anything for them.
    kept = [at for at in range(len(_HEADER)) if at < _ALWAYS or any(r[at] for r in rows.values())]
    output.write_list(
        shown,
        as_json,
        [_HEADER[at] for at in kept],
        lambda info: [rows[info.id][at] for at in kept],
        "No runs were found.",
    )
    if found[limit:] and not as_json:
        output.say(f"There are more. Add --before {shown[-1].id}, or a larger --limit.")


def _row(info: "RunInfo") -> tuple[str, ...]:
    from stretto.engine.client.selection import label_texts

    started, ended = info.started_at, info.ended_at

    return (
        info.id,
        info.workflow,
        outcome(info.status, info.tolerated),
        moment(info.created_at),
        duration((ended - started).total_seconds()) if started and ended else "",
        f"{info.usage.steps:,}",
        ", ".join(cost(info.usage.tokens, info.usage.usd, info.usage.unpriced)),
        info.key or "",
        ",".join(label_texts(info.labels)),
        info.attention or "",
    )
