"""Sets, from a catalog's own examples, when a ranking is sure and when a text is out of scope.

A fixed similarity means something else for each model, language and catalog. So each example is
scored as if it were a new request, and the thresholds are quantiles of what that gives.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

#: The share of requests that should count as unsure, and go on to a language model.
_UNSURE = 0.14
#: The share of in-scope requests that may be taken for out of scope.
_MISTAKEN = 0.02
#: How many examples it takes to outweigh a scorer's own thresholds.
_TRUSTED = 10


@dataclass(frozen=True, slots=True)
class RoutingThresholds:
    #: A best score below it is out of scope.
    floor: float
    #: A margin below it is unsure.
    margin: float

    def confidence(self, margin: float) -> float:
        """One half at the threshold, and nearer to 1 the further past it."""
        return margin / (margin + self.margin)


#: Examples that are nearly alike score far higher than requests will.
_HIGHEST = RoutingThresholds(floor=0.28, margin=0.5)


class Scorer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def prior(self) -> RoutingThresholds:
        """For a catalog of 200 skills that has no examples."""

    def scores(self, text: str) -> Sequence[float]:
        """One for each label of the corpus."""

    def held_out(self) -> Iterable[Sequence[float]]:
        """The scores that examples would get if each in turn were not in the corpus."""


def margin_of(scores: Iterable[float]) -> float:
    """The lead of the best score over the second, as a share of the best."""
    best, second = heapq.nlargest(2, [*scores, 0.0, 0.0])
    return (best - second) / best if best else 0.0


def calibrate(scorer: Scorer, labels: int) -> RoutingThresholds:
    # The fewer the rivals, the wider the lead that chance alone gives.
    usual = scorer.prior.margin * math.log(200) / math.log(labels + 1)
    trials = list(scorer.held_out())
    floor = _estimate([max(scores) for scores in trials], _MISTAKEN, scorer.prior.floor)
    margin = _estimate([margin_of(scores) for scores in trials], _UNSURE, usual)
    # A few unlike examples score nothing when held out, and that must not let every text in.
    floor = max(floor, scorer.prior.floor)
    return RoutingThresholds(min(floor, _HIGHEST.floor), min(margin, _HIGHEST.margin))


def _estimate(values: list[float], share: float, prior: float) -> float:
    if not values:
        return prior
    quantile = max(0.0, sorted(values)[int(share * len(values))])
    return (quantile * len(values) + prior * _TRUSTED) / (len(values) + _TRUSTED)
