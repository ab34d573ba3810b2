"""Statuses, times and values, as only the pages write them. `ops/phrases.py` has the rest."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from markupsafe import Markup

from stretto.engine.client.views import Waiting
from stretto.ops.jsonable import jsonable
from stretto.ops.phrases import UNITS

STATUSES = {
    "queued": "Queued",
    "running": "Running",
    "waiting": "Waiting",
    "succeeded": "Succeeded",
    "failed": "Failed",
    "cancelled": "Cancelled",
    "cancelling": "Cancelling",
    "retrying": "Retrying",
    "lost": "Worker lost",
    "interrupted": "Interrupted",
    "planned": "Planned",
    "recovered": "Recovered by its fallback",
    "reused": "Reused",
    "skipped": "Skipped",
    "undone": "Undone",
    "undo_failed": "Undo failed",
    "pending": "Not reached yet",
    "untaken": "Not taken",
}
#: The characters of a value that a page shows. The rest is a download away.
_MOST_SHOWN = 20_000
_REASONS = {"question": "an answer", "retry": "its next attempt"}
_encode = json.JSONEncoder(ensure_ascii=False, indent=2, default=jsonable).iterencode


class Excerpt(NamedTuple):
    text: str
    cut: bool


def excerpt(value: Any, most: int = _MOST_SHOWN) -> Excerpt:
    """Text as it is, and anything else as JSON, of which no more is made than is shown."""
    if isinstance(value, str) and value:
        return Excerpt(value[:most], len(value) > most)
    text = ""
    for piece in _encode(value):
        if len(text := text + piece[: most + 1]) > most:
            return Excerpt(text[:most], True)
    return Excerpt(text, False)


def glimpse(value: Any, most: int = 80) -> str:
    """The start of a value, on one line."""
    text = excerpt(value, most * 4).text
    if not isinstance(value, str):
        text = "".join(line.strip() + " " * line.endswith(",") for line in text.splitlines())
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1]}…"


def literal(value: Any) -> str:
    """As a glimpse, but text has its quotes, which tell "1" from 1."""
    return glimpse([value], 200).removeprefix("[").removesuffix("]")


def coded(message: str) -> Markup:
    """A message or a docstring, whose names and commands are in backticks."""
    parts = enumerate(message.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(t) if n % 2 else t for n, t in parts)


def tick(seconds: float) -> str:
    """For the axis of a timeline, which has room for one unit."""
    for unit, size in UNITS:
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1000:.3g} ms" if seconds else "0"


def relative(time: datetime) -> str:
    seconds = (datetime.now(UTC) - time).total_seconds()
    for unit, size in UNITS:
        if abs(seconds) >= max(size, 5):
            amount = f"{abs(seconds) / size:.0f} {unit}"
            return f"{amount} ago" if seconds > 0 else f"in {amount}"
    return "just now"


def cause(error: Mapping[str, Any]) -> str:
    """A `KeyError`'s message, for one, means nothing without its type."""
    if error["kind"] == "failed":  # A `fail` step's message says all.
        return str(error["message"][:1000])
    was_raised = error["kind"] in ("skill_error", "workflow_error")
    name = error["type"] if was_raised and error["type"] else error["kind"]
    return f"{name}: {error['message'][:1000]}"


def waiting_for(reason: str) -> str:
    """From the `reason` of a step's event."""
    kind, _, name = reason.partition(":")
    named = f"the {kind} {name}" if kind in ("limit", "signal") else name
    return _REASONS.get(reason) or named or reason


def wait(waiting: Waiting) -> str:
    """Short enough for a list."""
    if waiting.kind == "timer":
        return f"a timer, {relative(waiting.until)}" if waiting.until else "a timer"
    short = {"person": "an answer", "pool": "a worker", "code": "code that agrees with its past"}
    return short.get(waiting.kind) or str(waiting)
