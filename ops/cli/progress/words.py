"""What both views say."""

from stretto.engine.client.views import RunInfo
from stretto.ops.cli.progress.tally import Row, RunTally
from stretto.ops.phrases import cost, count, duration, spent


def title(row: Row) -> str:
    if row.items and row.items.skills and row.name == "each":
        return f"each: {', '.join(row.items.skills)}"
    return row.name


def facts(row: Row) -> list[str]:
    found = []
    if items := row.items:
        done = items.total if row.status == "succeeded" else items.done
        found += [f"{done:,}/{items.total:,}", f"{items.failed:,} failed" if items.failed else ""]
    found += [
        f"attempt {row.attempt}" if row.attempt > 1 else "",
        duration(row.seconds) if row.seconds and row.status != "running" else "",
        *cost(0, row.usd, row.unpriced),
    ]
    return [fact for fact in found if fact]


def so_far(tally: RunTally) -> str:
    return ", ".join(
        [f"{count(tally.calls, 'call')} done", *cost(tally.tokens, tally.usd, tally.unpriced)]
    )


def summary(info: RunInfo) -> str:
    took = duration((info.ended_at - info.created_at).total_seconds()) if info.ended_at else ""
    return f"Run {info.id} {info.status}{took and f' after {took}'}: {spent(info.usage)}."


def failed_undo(row: Row) -> str:
    return f"The undo of {row.name} (step {row.path}) failed: {row.remark}"
