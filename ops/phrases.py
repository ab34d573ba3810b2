"""Figures and failures as people read them, in the same words on the command line and on pages."""

import re
from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from stretto.engine.client.views import Usage
    from stretto.engine.settings import Quota

#: The units of a duration, each in seconds.
UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
#: The end of the path of a step that a workflow function awaited, with that step's name.
_AWAITED = re.compile(r"/@!?([^/]+)\[\d+\]/0$")


def number(value: int) -> str:
    return f"{value:,}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def duration(seconds: float | None) -> str:
    """A dash if nothing was measured."""
    if seconds is None:
        return "–"
    # Each is rounded before it is compared, or just under a second would be "1000 ms".
    if 0 < (micros := round(seconds * 1e6)) < 1000:
        return f"{micros} µs"
    if (millis := round(seconds * 1000)) < 1000:
        return f"{max(millis, 0)} ms"
    if round(seconds, 1) < 60:
        return f"{seconds:.1f} s"
    whole = round(seconds)
    (unit, size), (part, part_size) = next(two for two in pairwise(UNITS) if whole >= two[0][1])
    rest = whole % size // part_size
    return f"{whole // size} {unit}" + (f" {rest} {part}" if rest else "")


def dollars(usd: float, unpriced: int = 0) -> str:
    """In cents or, under ten of those, to three digits. It leaves out `unpriced` requests."""
    if unpriced:
        return f"{dollars(usd)} + unknown" if usd else "unknown"
    if usd >= 0.1:
        return f"${usd:,.2f}"
    return f"${float(f'{usd:.3g}'):.9f}".rstrip("0").ljust(5, "0") if usd > 0 else "$0"


def cost(tokens: int, usd: float, unpriced: int = 0) -> list[str]:
    """Only what is not zero."""
    price = dollars(usd, unpriced) + ("" if usd else " cost")
    both = (count(tokens, "token"), tokens), (price, usd or unpriced)
    return [text for text, amount in both if amount]


def spent(usage: "Usage") -> str:
    return ", ".join([count(usage.steps, "step"), *cost(usage.tokens, usage.usd, usage.unpriced)])


def quota(limit: "Quota") -> str:
    amounts = [] if limit.usd is None else [f"${limit.usd:g}"]
    amounts += [] if limit.tokens is None else [count(limit.tokens, "token")]
    return f"{', '.join(amounts)} per {duration(limit.per)}"


def size(length: int) -> str:
    """Of so many bytes."""
    if length < 1000:
        return count(length, "byte")
    return f"{length / 1e3:.0f} kB" if length < 1e6 else f"{length / 1e6:,.1f} MB"


def moment(time: datetime) -> str:
    """In the local zone."""
    return time.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def zoned(time: datetime) -> str:
    """In its own zone, as an offset, which is all that comes over HTTP."""
    return f"{time:%a} {time.isoformat(' ', 'seconds')}"


def step_name(path: str, kind: str) -> str:
    """For a step that has neither an `id` nor a skill. A function's step has more in its path."""
    return unquote(found[1]) if (found := _AWAITED.search(path)) else kind


def failure(error: Mapping[str, Any], *, with_step: bool = True) -> str:
    place = f" at step {error['step']}" if with_step and error["step"] else ""
    # A `KeyError`'s message, for one, means nothing without its type.
    is_raised = error["kind"] in ("skill_error", "workflow_error") and error["type"]
    raised = f"{error['type']}: " if is_raised else ""
    return f"{error['kind']}{place}: {raised}{error['message']}"


class BulkWords(NamedTuple):
    title: str
    #: Before a number of runs, like `done`.
    verb: str
    #: Which runs it is for.
    scope: str
    done: str


BULK_WORDS = {
    "cancel": BulkWords("Cancel", "Cancel", "not yet ended", "Cancelled"),
    "retry": BulkWords("Retry", "Retry", "that failed or got cancelled", "Retried"),
    "retry-tolerated": BulkWords(
        "Retry items", "Retry all failures in", "with tolerated failures", "Retried"
    ),
    "retry-undo": BulkWords("Retry undos", "Retry the undos of", "with a failed undo", "Reopened"),
    "dismiss": BulkWords("Dismiss", "Dismiss", "with a failed undo", "Dismissed"),
    "delete": BulkWords("Delete", "Erase", "that ended", "Erased"),
}


def outcome(status: str, tolerated: int) -> str:
    """A run's status, with the failures that it would hide."""
    return f"{status}, {count(tolerated, 'item')} failed" if tolerated else status
