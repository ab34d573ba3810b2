"""The `embed` extra's scorer: a kernel ridge classifier over embeddings and n-grams.

Ridge has a closed form, so it needs no tuning, and one inverse also gives every example's
held-out scores. Alone it is unfair to a skill that has only a description, so its score is
averaged with the similarity to the mean of the skill's texts.

How much spelling should count beside meaning depends on the language, the model and the catalog,
so it is fitted in each way, and the fit that best predicts the held-out examples is kept.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer

from stretto.skills.embeddings.model import Array
from stretto.skills.routing.calibration import RoutingThresholds
from stretto.skills.routing.corpus import RoutingCorpus
from stretto.skills.routing.embedding import Embedder
from stretto.skills.routing.lexical import Lexical
from stretto.skills.routing.ngrams import Vocabulary

#: The weights that embeddings may have in a similarity, the usual one first. N-grams get the rest.
_MEANINGS = (0.8, 0.5)
_RIDGE = 0.1
#: How fast the kernel falls as two embeddings part.
_SHARPNESS = 2
#: How far a label's ridge score is scaled up for having few texts.
_FAIRNESS = 0.5
#: A lead of about this share of the best score counts as a clear win.
_CLEAR = 0.2
#: How many texts of one label another model reads, at most, for one request.
_NEAREST = 20


class _Likeness(NamedTuple):
    """The similarities of some texts, a row each, to the texts of the corpus."""

    meaning: Array
    spelling: Array

    def mixed(self, weight: float) -> tuple[Array, Array]:
        """The similarity, and the kernel's value."""
        near = np.exp(_SHARPNESS * (self.meaning - 1))
        shared = (1 - weight) * self.spelling
        return weight * self.meaning + shared, weight * near + shared


class _Encoded(NamedTuple):
    """Some texts, a row each."""

    grams: Array
    embeddings: Array


class _Reference:
    """The texts of a corpus, for others to be compared with."""

    def __init__(self, corpus: RoutingCorpus, grams: Array, embedder: Embedder | None) -> None:
        self.texts = _Encoded(grams, embedder.embed_samples(corpus.samples) if embedder else None)
        self._columns = grams.T.tocsr()
        self._embedder = embedder

    def compare(self, texts: _Encoded) -> _Likeness:
        spelling = (texts.grams @ self._columns).toarray()
        if not self._embedder:
            return _Likeness(np.float32(0), spelling)
        meaning = self._embedder.similarity(texts.embeddings, self.texts.embeddings)
        return _Likeness(meaning, spelling)


class Classifier:
    """With no embedder, it goes by n-grams alone."""

    def __init__(self, corpus: RoutingCorpus, embedder: Embedder | None) -> None:
        self.name = embedder.name if embedder else Lexical.name
        self.prior = RoutingThresholds(floor=0.1, margin=0.06) if embedder else Lexical.prior
        self._corpus = corpus
        self._labels = np.array(corpus.labels)
        self._embedder = embedder
        self._vocabulary = Vocabulary(corpus.texts)
        self._columns = DictVectorizer(dtype=np.float32, sort=False)
        grams = self._columns.fit_transform([{"": 0.0} | v for v in self._vocabulary.vectors])
        self._reference = _Reference(corpus, grams, embedder)

        likeness = self._reference.compare(self._reference.texts)
        fits = (_Fit(corpus, likeness, weight) for weight in (_MEANINGS if embedder else [0]))
        self._fit = max(fits, key=_Fit.merit)

    def scores(self, text: str) -> list[float]:
        return self._fit.scores(self._reference.compare(self._encode(text, self._embedder)))

    def held_out(self) -> list[list[float]]:
        return list(self._fit.held_out.tolist())

    def scores_among(self, labels: Sequence[int], text: str, embedder: Embedder) -> list[float]:
        """By another model, fitted to these labels alone, so that it reads few of the texts."""
        places = self._nearest(labels, text)
        corpus = self._corpus.narrowed(labels, places)
        reference = _Reference(corpus, self._reference.texts.grams[places], embedder)
        fit = _Fit(corpus, reference.compare(reference.texts), self._fit.meaning)
        return fit.scores(reference.compare(self._encode(text, embedder)))

    def _nearest(self, labels: Sequence[int], text: str) -> list[int]:
        """The places of each label's texts, or if it has many, of those most like this one."""
        places = [np.flatnonzero(self._labels == label) for label in labels]
        if max(map(len, places)) > _NEAREST:
            likeness = self._reference.compare(self._encode(text, self._embedder))
            [similarity], _ = likeness.mixed(self._fit.meaning)
            places = [own[np.argsort(-similarity[own])[:_NEAREST]] for own in places]
        return list(np.concatenate(places).tolist())

    def _encode(self, text: str, embedder: Embedder | None) -> _Encoded:
        grams = self._columns.transform(self._vocabulary.vector(text))
        return _Encoded(grams, embedder.embed([text]) if embedder else None)


class _Fit:
    """The classifier for one weight of embeddings."""

    def __init__(self, corpus: RoutingCorpus, likeness: _Likeness, meaning: float) -> None:
        self.meaning = meaning
        similarity, kernel = likeness.mixed(meaning)
        self._members = np.eye(len(corpus.groups), dtype=np.float32)[corpus.labels]
        sizes = self._members.sum(axis=0)
        self._scale = (np.median(sizes) / sizes) ** _FAIRNESS
        inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(kernel), dtype=np.float32))
        self._weights = inverse @ self._members
        totals = similarity @ self._members
        self._squares = (totals * self._members).sum(axis=0)

        rows = corpus.examples
        self._truth = own = self._members[rows]
        self.held_out = self._blend(
            own - self._weights[rows] / inverse.diagonal()[rows, None],
            totals[rows] - own,
            self._squares - own * (2 * totals[rows] - 1),
        )

    def scores(self, likeness: _Likeness) -> list[float]:
        """Of one text."""
        similarity, kernel = likeness.mixed(self.meaning)
        [scores] = self._blend(kernel @ self._weights, similarity @ self._members, self._squares)
        return list(scores.tolist())

    def merit(self) -> float:
        """Held-out wins less losses. Close calls count in part, or a few examples would tie."""
        right = (self.held_out * self._truth).sum(axis=1)
        rival = (self.held_out * (1 - self._truth)).max(axis=1)
        lead = (right - rival) / np.maximum(np.maximum(right, rival), 1e-6)
        return float(np.tanh(lead / _CLEAR).sum())

    def _blend(self, ridge: Array, totals: Array, squares: Array) -> Array:
        """`totals` over the root of `squares` is the cosine to the mean of a label's texts."""
        return (ridge * self._scale + totals / np.sqrt(np.maximum(squares, 1e-6))) / 2
