"""The two kinds of model, with what routing asks of them. They need the `embed` extra."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from stretto.skills.embeddings.model import Array, CrossEncoder, EmbeddingModel, unit_rows
from stretto.skills.routing.corpus import MAX_TEXTS, Sample
from stretto.skills.routing.reading import can_read, tokenizer_in

_UNRELATED = (
    "The bridge was painted last spring.",
    "How many eggs go into a sponge cake?",
    "Please cancel my gym membership.",
    "Photosynthesis needs light and water.",
    "Who won the chess tournament?",
    "Sort this list in descending order.",
)


class Embedder(EmbeddingModel):
    def __init__(self, name: str) -> None:
        super().__init__(name, threads=1)  # A worker has a process for each core already.
        self.name = name
        self.reads = partial(can_read, tokenizer_in(self._folder))
        self._known: dict[str, Array] = {}
        unrelated = self.embed(_UNRELATED)
        self._baseline = float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())

    def embed_samples(self, samples: Sequence[Sample]) -> Array:
        """Remembers them, so that a new version of a catalog pays only for its new texts."""
        if len(self._known) > 5 * MAX_TEXTS:
            self._known = {}
        known, forms = self._known, [(sample.text, *sample.wordings) for sample in samples]
        missing = {text for texts in forms for text in texts if text not in known}
        # By length, because a batch is padded to its longest text.
        if new := sorted(missing, key=lambda text: (len(text), text)):
            known.update(zip(new, self.embed(new), strict=True))
        return unit_rows([sum(known[text] for text in texts) for texts in forms])

    def similarity(self, rows: Array, others: Array) -> Array:
        """Cosines, rescaled so that unrelated texts get 0. Some models give those 0.7."""
        return (rows @ others.T - self._baseline) / (1 - self._baseline)


class Reranker(CrossEncoder):
    def __init__(self, name: str) -> None:
        super().__init__(name, threads=1)
        self.reads = partial(can_read, tokenizer_in(self._folder))
