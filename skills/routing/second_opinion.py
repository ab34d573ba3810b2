"""Slower models have another look at a close call, before any language model does.

They see only the leading skills. So their cost does not grow with the catalog, and they need no
index. Neither changes the best score, which says whether the text is in scope: only the first
model's scores are calibrated for that.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from stretto.skills.routing import models
from stretto.skills.routing.calibration import RoutingThresholds, margin_of
from stretto.skills.routing.decision import SURE

if TYPE_CHECKING:
    from stretto.skills.routing.classifier import Classifier

#: How many of the leading labels are compared.
_SHORTLIST = 5
#: The larger model costs far less than a language model, so it also checks what is only just sure.
_CONFIDENT = 0.6
#: It checks a lead under this in any catalog. With no examples, a far smaller one counts as sure.
_NARROW = 0.2
#: Its share in the revised scores. The two models together do better than either alone.
_LARGER = 2 / 3
#: What one logit of the cross-encoder is worth beside a score.
_LOGIT = 0.02


@dataclass(slots=True)
class SecondOpinion:
    text: str
    #: By label, the best first.
    scores: dict[int, float]
    thresholds: RoutingThresholds
    #: The names of the models that have had a say.
    asked: list[str]

    def ask_larger_model(self, name: str | None, classifier: "Classifier") -> None:
        margin, leaders = margin_of(self.scores.values()), self._leaders()
        is_close = margin < _NARROW or self.thresholds.confidence(margin) < _CONFIDENT
        if not (name and leaders and is_close and models.embedder(name).reads(self.text)):
            return
        opinions = classifier.scores_among(leaders, self.text, models.embedder(name))
        mixed = {
            label: (1 - _LARGER) * self.scores[label] + _LARGER * max(opinion, 0)
            for label, opinion in zip(leaders, opinions, strict=True)
        }
        scale = self.scores[leaders[0]] / max(mixed.values())
        self._lead_with({label: mixed[label] * scale for label in _best_first(mixed)}, name)

    def ask_cross_encoder(self, name: str | None, descriptions: Mapping[int, str]) -> None:
        """Only among skills that have no examples, since it does harm where there are some.

        It is right too seldom to spare a language model. So the leaders change places, and the
        scores stay where they were.
        """
        margin, leaders = margin_of(self.scores.values()), self._leaders()
        if not (
            name
            and leaders
            and self.scores[leaders[0]] >= self.thresholds.floor
            and self.thresholds.confidence(margin) < SURE
            and all(label in descriptions for label in leaders)
            and models.reranker(name).reads(self.text)
        ):
            return
        logits = models.reranker(name).relevance(self.text, [descriptions[one] for one in leaders])
        mixed = {
            label: self.scores[label] + _LOGIT * logit
            for label, logit in zip(leaders, logits, strict=True)
        }
        self._lead_with(dict(zip(_best_first(mixed), self.scores.values(), strict=False)), name)

    def _leaders(self) -> list[int]:
        return [label for label in islice(self.scores, _SHORTLIST) if self.scores[label] > 0]

    def _lead_with(self, leaders: dict[int, float], name: str) -> None:
        """A label that was not looked at cannot pass one that was."""
        last = min(leaders.values())
        rest = islice(self.scores.items(), len(leaders), None)
        self.scores = leaders | {label: min(score, last) for label, score in rest}
        self.asked.append(name)


def _best_first(scores: Mapping[int, float]) -> list[int]:
    return sorted(scores, key=lambda label: -scores[label])
