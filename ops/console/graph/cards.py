"""How a step looks, given how far its run has come."""

from stretto.engine.ledger.reports import GOOD
from stretto.ops.console.graph.figures import Card
from stretto.ops.console.run.captions import Caption
from stretto.ops.console.run.progress import AHEAD, StepProgress
from stretto.ops.console.words import STATUSES, waiting_for
from stretto.ops.phrases import count, dollars

#: A step that recovered was left through its fallback.
_PASSED = {*GOOD, "undone", "undo_failed"} - {"recovered"}


def card_of(
    caption: Caption, path: str, status: str, step: StepProgress | None, now: float
) -> Card:
    card = Card("step", caption.title, caption.note, caption.kind, status, path)
    card.hint = f"{caption.title}: {caption.note}"
    if status == "queued":
        card.note = "Waiting for a worker"
    if step:
        card.items = step.items if step.items and step.items.total else None
        card.seconds = step.seconds(now) if status != "reused" else None
        card.note = _news(step, status) or caption.note
        card.note += f" · {dollars(step.usd, step.unpriced)}" if step.usd else ""
    return card


def entry_state(status: str) -> str:
    """The state of the wire that leads to a step with this status."""
    if status in ("", "pending"):
        return status
    return "untaken" if status in ("untaken", "skipped") else "taken"


def exit_state(status: str) -> str:
    if status in ("", *AHEAD):
        return status and "pending"
    return "taken" if status in _PASSED else "untaken"


def _news(step: StepProgress, status: str) -> str:
    """The step's progress or outcome, to show in place of the caption's note. It may be empty."""
    if step.undos_failed or (step.undone and step.items):
        undone = [f"{step.undone:,} undone"] * bool(step.undone)
        return ", ".join(
            undone + [f"{count(step.undos_failed, 'undo')} failed"] * bool(step.undos_failed)
        )
    if items := step.items:
        done = items.total - items.failed if status in GOOD else items.done
        return f"{done:,} of {items.total:,} done" + (
            f", {items.failed:,} failed" * bool(items.failed)
        )
    last = step.attempts[-1] if step.attempts else None
    if status == "failed" and last and last.error:
        kind = last.error["kind"]  # That of a `fail` step would only say "failed" again.
        cause = last.error["message"] if kind == "failed" else last.error.get("type") or kind
        return f"Failed: {cause}"
    if step.status == "waiting":
        return f"Waiting for {waiting_for(step.detail['reason'])}"
    if status == "running" and step.notice:
        percent = step.notice["percent"]
        return f"{'' if percent is None else f'{percent:.0f}% '}{step.notice['message']}"
    if status == "planned":
        route = step.detail.get("route")
        return (
            f"chose {route['skill']}" if route else f"planned {count(step.detail['steps'], 'step')}"
        )
    if status in ("succeeded", "running") and last and last.number > 1:
        return f"{STATUSES[status]}, attempt {last.number}"
    if status == "succeeded" and step.detail.get("guards", {}).get("cache") == "hit":
        return "From the cache"
    return "" if status in ("succeeded", "running", "waiting") else STATUSES[status]
