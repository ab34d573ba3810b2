"""Counts each skill's calls from the records of their attempts."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stretto.engine.history.records import StepRecord
from stretto.engine.history.summary.records import SkillUse, Topic

#: The kinds of error with which a guard refuses a call.
REFUSALS = frozenset({"permission", "recursion", "quota", "breaker"})
#: After these, the call is not over.
_UNSETTLED = ("retrying", "lost")


@dataclass(slots=True)
class _Use:
    calls: int = 0
    failures: int = 0
    retries: int = 0
    cache_hits: int = 0
    tokens: int = 0
    usd: float = 0
    seconds: float = 0
    run_times: dict[float, int] = field(default_factory=dict)
    queue_waits: dict[float, int] = field(default_factory=dict)


class Calls:
    def __init__(self, counts: Counter[tuple[Topic, str, str]]) -> None:
        self._counts = counts
        self._uses: defaultdict[str, _Use] = defaultdict(_Use)
        #: By step, the skill of each call that is between attempts.
        self._unsettled: dict[str, str] = {}

    def add(self, step: StepRecord) -> bool:
        """Count a record, and tell whether it is the first attempt of a call."""
        # A planner's attempts are at its frame, except for one that fails its whole step.
        place = step["path"].rpartition("/")[0] if _is_at_frame(step) else step["path"]
        going = self._unsettled.pop(place, None)
        skill, tried = step["skill"] or going, _was_tried(step)
        if not (skill and (tried or going)):
            return False
        use, kind = self._uses[skill], step["error"]["kind"] if step["error"] else None
        if tried:
            use.calls += not going
            use.retries += bool(going)
            _observe(use.queue_waits, step["waited"])
            self._attempt(skill, kind, step["detail"], step)
        if step["status"] in _UNSETTLED:
            self._unsettled[place] = skill
        elif step["status"] == "failed":
            self._fail(skill, kind or "failed")
        return tried and not going

    def uses(self) -> list[SkillUse]:
        return [
            SkillUse(
                name,
                use.calls,
                use.failures,
                use.retries,
                use.cache_hits,
                use.tokens,
                round(use.usd, 9),
                round(use.seconds, 6),
                list(use.run_times.items()),
                list(use.queue_waits.items()),
            )
            for name, use in self._uses.items()
        ]

    def _attempt(
        self, skill: str, kind: str | None, detail: Mapping[str, Any], spent: Mapping[str, Any]
    ) -> None:
        use, inner = self._uses[skill], detail.get("calls", ())
        seconds = own_seconds = detail.get("seconds", 0)
        use.tokens += spent.get("tokens", 0)
        use.usd += spent.get("usd", 0)
        for call in inner:
            self._inner(call)
            use.tokens -= call.get("tokens", 0)
            use.usd -= call.get("usd", 0)
            own_seconds -= call.get("seconds", 0)
        use.seconds += max(0, own_seconds)  # Calls made at once can add up to more than it took.
        if "guards" in detail and detail["guards"].get("cache") == "hit":
            use.cache_hits += 1
        elif kind in REFUSALS and not any(call["status"] == kind for call in inner):
            self._counts["refusal", skill, str(kind)] += 1
        elif seconds:
            _observe(use.run_times, seconds)

    def _inner(self, call: Mapping[str, Any]) -> None:
        skill, kind = call["skill"], None if call["status"] == "succeeded" else call["status"]
        self._uses[skill].calls += 1
        self._attempt(skill, kind, call, call)
        if kind and kind != "cancelled":
            self._fail(skill, kind)

    def _fail(self, skill: str, kind: str) -> None:
        self._uses[skill].failures += 1
        self._counts["error", skill, kind] += 1


def _is_at_frame(step: StepRecord) -> bool:
    return step["path"].endswith("]")


def _was_tried(step: StepRecord) -> bool:
    """Not if it was reused, or failed before the call, or only replays an earlier failure."""
    if "seconds" in step["detail"] or step["status"] == "lost":
        return True
    # A process that is killed at its timeout reports nothing.
    killed = step["error"] is not None and step["error"].get("type") == "TimeoutError"
    return killed and step["ended_at"] > step["started_at"]


def _observe(spread: dict[float, int], seconds: float) -> None:
    rounded = seconds and float(f"{seconds:.3g}")
    spread[rounded] = spread.get(rounded, 0) + 1
