"""For a retry that also repeats the items which an `each` tolerated, and what followed them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from stretto.engine.interpreter.positions import within
from stretto.engine.interpreter.replay.branches import is_beside
from stretto.engine.interpreter.replay.memos import around
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.interpreter.replay.transcripts import PastTranscript
from stretto.engine.ledger.records import parse
from stretto.engine.ledger.reports import CALLS, GOOD

_ITEM_STEP = re.compile(r"(?P<item>(?P<each>.*)/each\[\d+\])/\d+")


class Tolerated:
    """It is empty unless `wanted`."""

    def __init__(self, past: Past, wanted: bool) -> None:
        failed = failed_items(past) if wanted else {}
        #: The paths of its own items.
        self.items = {item for item in failed if "/call/" not in item}
        #: Those of the steps that will end otherwise: an `each`, or a `call` that has one inside.
        self.steps = {each.partition("/call/")[0] for each in failed.values()}
        #: Of the calls that came after those, and of the other steps that did.
        self.followers, later = _followers(past, self.steps) if self.steps else (set(), set())
        #: Of the steps that are worked out again, and so need not fail as they did.
        self.reopened = later.union(*map(around, self.steps))


def skills_within(past: Past, paths: set[str]) -> Iterator[tuple[str, str]]:
    """Each step at or below these paths with each skill that it called, in child runs too."""

    def names(call: Mapping[str, Any]) -> Iterator[str]:
        yield call.get("skill", "")
        for inner in call.get("calls", ()):
            yield from names(inner)

    for fields in past.journal:
        path = fields["step"]
        if fields["type"] == "step" and not paths.isdisjoint(around(path)):
            data = parse(fields["data"])
            yield from ((data.get("id") or path, name) for name in names(data))


def failed_items(past: Past, uncommitted: Iterable[Sequence[Any]] = ()) -> dict[str, str]:
    """The path of each one's `each`. A child that a retry has reused has older events."""
    failed: dict[str, str] = {}
    ended_well: dict[str, bool] = {}
    for fields in past.events(uncommitted):
        path, status = fields["step"], fields["status"]
        if fields["type"] != "step" or status not in (*GOOD, "failed"):
            continue
        if (step := _ITEM_STEP.fullmatch(path)) and status == "failed":
            failed[step["item"]] = step["each"]
        elif step:
            failed.pop(step["item"], None)
        if '"each"' in fields["data"] and parse(fields["data"])["kind"] == "each":
            ended_well[path] = status == "succeeded"
    return {item: each for item, each in failed.items() if ended_well.get(each)}


def _followers(past: Past, steps: set[str]) -> tuple[set[str], set[str]]:
    ended: list[str] = []
    calls: set[str] = set()
    others: set[str] = set()
    concurrent = PastTranscript(past).started_before_any_ended(steps)
    for path, status, data, fields in past.rounds[-1]:
        # A signal does not come twice, and there is no need to sleep again.
        if fields["type"] != "step" or path in calls or data["kind"] in ("receive", "sleep"):
            continue
        if status in ("undone", "undo_failed") or "undo" in path.split("/"):
            continue  # An undo goes with its step, which may have come before.
        is_call = "skill" in data or data["kind"] in CALLS or path in steps
        if not (is_call or status == "failed"):
            continue  # It is worked out again anyway.
        # The latest is the likeliest.
        if path not in concurrent and any(_follows(past, path, one) for one in reversed(ended)):
            (calls if is_call else others).add(path)
        elif path in steps and status in GOOD:
            ended.append(path)
    return calls, others


def _follows(past: Past, path: str, ended: str) -> bool:
    """For a step that has an event after the other's end."""
    return not (within(ended, path) or within(path, ended) or is_beside(past, path, ended))
