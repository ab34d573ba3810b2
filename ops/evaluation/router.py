"""Scores a router on a data set."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

from stretto.ops.evaluation.dataset import Dataset, Query
from stretto.skills.routing.decision import RouteDecision
from stretto.skills.routing.picks import Ask
from stretto.skills.routing.router import route

_CONFUSIONS = 10


@dataclass(frozen=True, slots=True)
class Confusion:
    expected: str
    got: str | None
    count: int
    example: str


@dataclass(frozen=True, slots=True)
class RouterReport:
    """How a router did. A share of no queries is None."""

    router: str
    methods: dict[str, int]
    skills: int
    queries: int
    out_of_scope: int
    #: The share of in-scope queries whose skill came first, or among five.
    accuracy: float | None
    top5: float | None
    #: Like `accuracy`, but a query that was judged out of scope is wrong.
    routed_accuracy: float | None
    out_of_scope_recall: float | None
    escalated: float | None
    latency_ms: dict[str, float]
    confusions: list[Confusion]


class _Trial(NamedTuple):
    query: Query
    decision: RouteDecision
    seconds: float

    @property
    def first(self) -> str | None:
        """The router's first choice, even if it then judged the text out of scope."""
        decision = self.decision
        if decision.skill or decision.escalated or not decision.candidates:
            return decision.skill
        return decision.candidates[0].skill

    @property
    def shortlist(self) -> list[str | None]:
        return [self.first, *(one.skill for one in self.decision.candidates)]


def evaluate(
    data: Dataset,
    router: str,
    *,
    embed_model: str | None = None,
    ask: Ask | None = None,
    progress: Callable[[int], object] = lambda done: None,
) -> RouterReport:
    # A data set has no intents, so the static router looks its texts up among the examples.
    table = {text: s.name for s in data.skills for text in s.examples if router == "static"}
    decide = partial(
        route, catalog=data.skills, router=router, table=table, embed_model=embed_model, ask=ask
    )
    trials: list[_Trial] = []
    for query in data.queries:
        began = time.perf_counter()
        decision = decide(query.text)
        trials.append(_Trial(query, decision, time.perf_counter() - began))
        progress(len(trials))

    inside = [trial for trial in trials if trial.query.skill]
    outside = [trial for trial in trials if not trial.query.skill]
    return RouterReport(
        router=router,
        methods=dict(Counter(t.decision.method for t in trials if t.decision.method).most_common()),
        skills=len(data.skills),
        queries=len(trials),
        out_of_scope=len(outside),
        accuracy=_share(t.first == t.query.skill for t in inside),
        top5=_share(t.query.skill in t.shortlist for t in inside),
        routed_accuracy=_share(t.decision.skill == t.query.skill for t in inside),
        out_of_scope_recall=_share(t.decision.skill is None for t in outside),
        escalated=_share(t.decision.escalated for t in trials),
        latency_ms=_latency(sorted(trial.seconds * 1000 for trial in trials)),
        confusions=_confusions(inside),
    )


def _share(flags: Iterable[bool]) -> float | None:
    listed = list(flags)
    return round(sum(listed) / len(listed), 4) if listed else None


def _latency(ordered: Sequence[float]) -> dict[str, float]:
    shares = {"median": 0.5, "p95": 0.95, "max": 1}
    found = {name: ordered[math.ceil(share * len(ordered)) - 1] for name, share in shares.items()}
    return {name: round(ms, 2) for name, ms in ({"mean": fmean(ordered)} | found).items()}


def _confusions(trials: Iterable[_Trial]) -> list[Confusion]:
    texts: dict[tuple[str, str | None], list[str]] = {}
    for trial in trials:
        if trial.query.skill and trial.first != trial.query.skill:
            texts.setdefault((trial.query.skill, trial.first), []).append(trial.query.text)
    worst = sorted(texts.items(), key=lambda item: -len(item[1]))[:_CONFUSIONS]
    return [Confusion(*pair, len(found), found[0]) for pair, found in worst]
