"""Ranks one version of a catalog for any text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, cast

from stretto.compose.text import storable
from stretto.skills.once import Once
from stretto.skills.routing import models
from stretto.skills.routing.calibration import RoutingThresholds, Scorer, calibrate, margin_of
from stretto.skills.routing.corpus import MAX_CHARACTERS, Profile, RoutingCorpus
from stretto.skills.routing.decision import Candidate
from stretto.skills.routing.lexical import Lexical
from stretto.skills.routing.ngrams import words
from stretto.skills.routing.second_opinion import SecondOpinion

if TYPE_CHECKING:
    from stretto.skills.routing.classifier import Classifier
    from stretto.skills.routing.embedding import Embedder


@dataclass(frozen=True, slots=True)
class Ranking:
    #: The best first. A skill that scores nothing is left out.
    candidates: tuple[Candidate, ...]
    margin: float
    thresholds: RoutingThresholds
    method: str | None

    @property
    def in_scope(self) -> bool:
        return bool(self.candidates) and self.candidates[0].score >= self.thresholds.floor

    @property
    def confidence(self) -> float:
        return self.thresholds.confidence(self.margin)


class SkillIndex:
    def __init__(self, profiles: Sequence[Profile], cascades: Sequence[models.Cascade]) -> None:
        self._corpus = RoutingCorpus.of(profiles)
        self._cascades = cascades
        self._groups = {name: group for group in self._corpus.groups for name in group}
        exemplified = {one.label for one in self._corpus.samples if one.is_example}
        #: Of the labels that have no examples.
        self._descriptions = {
            one.label: one.text for one in self._corpus.samples if one.label not in exemplified
        }
        self._fitted = Once(self._fit, keep=len(cascades) + 1)

    def equivalents(self, skill: str) -> Sequence[str]:
        """The skills that can stand in for this one, and itself."""
        return self._groups[skill]

    def rank(self, text: str, top_k: int) -> Ranking:
        # A lone surrogate, as from a command line in another encoding, would stop the tokenizer.
        text = storable(text[:MAX_CHARACTERS])
        if not (self._groups and words(text)):
            return Ranking((), 0.0, Lexical.prior, None)
        cascade = next((c for c in self._cascades if models.embedder(c.first).reads(text)), None)
        scorer, thresholds = self._fitted(models.embedder(cascade.first) if cascade else None)
        scores = dict(sorted(enumerate(scorer.scores(text)), key=lambda item: -item[1]))
        if next(iter(scores)) in self._descriptions:
            # Others' examples say nothing of how high a request scores against a description.
            thresholds = replace(thresholds, floor=scorer.prior.floor)
        method = scorer.name
        if cascade:
            opinion = SecondOpinion(text, scores, thresholds, [method])
            opinion.ask_larger_model(cascade.second, cast("Classifier", scorer))
            opinion.ask_cross_encoder(cascade.cross_encoder, self._descriptions)
            scores, method = opinion.scores, models.PLUS.join(opinion.asked)
        candidates = (
            Candidate(name, round(min(score, 1.0), 4))
            for label, score in scores.items()
            for name in self._corpus.groups[label]
            if score > 0
        )
        margin = margin_of(scores.values())
        return Ranking(tuple(islice(candidates, top_k)), margin, thresholds, method)

    def _fit(self, embedder: "Embedder | None") -> tuple[Scorer, RoutingThresholds]:
        scorer: Scorer
        if self._cascades:
            from stretto.skills.routing.classifier import Classifier

            scorer = Classifier(self._corpus, embedder)
        else:
            scorer = Lexical(self._corpus)
        return scorer, calibrate(scorer, len(self._corpus.groups))


_indexes: Once[tuple[tuple[Profile, ...], tuple[models.Cascade, ...]], SkillIndex]
_indexes = Once(lambda key: SkillIndex(*key), keep=32)


def index_of(profiles: Iterable[Profile], embed_model: str | None) -> SkillIndex:
    """The same one for as long as the profiles are the same, in whatever order they come."""
    return _indexes((tuple(sorted(profiles)), models.cascades_in(embed_model)))
