"""The `embed` extra's scorer: a kernel ridge classifier over embeddings and n-grams.

Ridge has a closed form, so it needs no tuning, and one inverse also gives every example's
held-out scores. Alone it is unfair to a skill that has only a description, so its score is
averaged with the similarity to the mean of the skill's texts.
"""

import numpy as np
from sklearn.feature_extraction import DictVectorizer

from stretto.skills.routing.calibration import Thresholds
from stretto.skills.routing.corpus import Corpus
from stretto.skills.routing.embedding import Array, Embedder
from stretto.skills.routing.lexical import Lexical
from stretto.skills.routing.ngrams import Vocabulary

#: The weight of embeddings in a similarity. The rest goes to n-grams.
_MEANING = 0.8
_RIDGE = 0.1
#: How fast the kernel falls as two embeddings part.
_SHARPNESS = 2
#: How far a label's ridge score is scaled up for having few texts.
_FAIRNESS = 0.5


class Classifier:
    """With no embedder, it goes by n-grams alone."""

    def __init__(self, corpus: Corpus, embedder: Embedder | None) -> None:
        self.name = embedder.name if embedder else Lexical.name
        self.prior = Thresholds(floor=0.1, margin=0.06) if embedder else Lexical.prior
        self._embedder = embedder
        self._vocabulary = Vocabulary(corpus.texts)
        self._columns = DictVectorizer(dtype=np.float32, sort=False)
        grams = self._columns.fit_transform([{"": 0.0} | v for v in self._vocabulary.vectors])
        self._grams = grams.T.tocsr()
        self._embeddings = embedder.embed_samples(corpus.samples) if embedder else np.empty(0)

        similarity, kernel = self._compare(grams, self._embeddings)
        self._members = np.eye(len(corpus.groups), dtype=np.float32)[corpus.labels]
        sizes = self._members.sum(axis=0)
        self._scale = (np.median(sizes) / sizes) ** _FAIRNESS
        inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(kernel), dtype=np.float32))
        self._weights = inverse @ self._members
        totals = similarity @ self._members
        self._squares = (totals * self._members).sum(axis=0)

        rows = corpus.examples
        own = self._members[rows]
        self._held_out = self._blend(
            own - self._weights[rows] / inverse.diagonal()[rows, None],
            totals[rows] - own,
            self._squares - own * (2 * totals[rows] - 1),
        )

    def scores(self, text: str) -> list[float]:
        grams = self._columns.transform(self._vocabulary.vector(text))
        embedding = self._embedder.embed([text]) if self._embedder else np.empty(0)
        similarity, kernel = self._compare(grams, embedding)
        found = self._blend(kernel @ self._weights, similarity @ self._members, self._squares)
        return list(found[0].tolist())

    def held_out(self) -> list[list[float]]:
        return list(self._held_out.tolist())

    def _compare(self, grams: Array, embeddings: Array) -> tuple[Array, Array]:
        """The similarity of these texts to those of the corpus, and the kernel's value."""
        spelling = (grams @ self._grams).toarray()
        if not self._embedder:
            return spelling, spelling
        meaning = self._embedder.similarity(embeddings, self._embeddings)
        near = np.exp(_SHARPNESS * (meaning - 1))
        shared = (1 - _MEANING) * spelling
        return _MEANING * meaning + shared, _MEANING * near + shared

    def _blend(self, ridge: Array, totals: Array, squares: Array) -> Array:
        """`totals` over the root of `squares` is the cosine to the mean of a label's texts."""
        return (ridge * self._scale + totals / np.sqrt(np.maximum(squares, 1e-6))) / 2
