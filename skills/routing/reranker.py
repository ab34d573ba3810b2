"""A cross-encoder, which reads a request and a description together. It needs the `embed` extra."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from fastembed.common.model_description import ModelSource
from fastembed.rerank.cross_encoder import TextCrossEncoder

from stretto.skills.embeddings.files import ONNX, model_folder
from stretto.skills.once import Once
from stretto.skills.routing.reading import can_read, tokenizer_in


class Reranker:
    def __init__(self, name: str) -> None:
        folder = str(path := model_folder(name))
        self.reads = partial(can_read, tokenizer_in(path))
        with suppress(ValueError):  # It is known already.
            TextCrossEncoder.add_custom_model(folder, ModelSource(hf=folder), ONNX)
        # A forked child makes its own session, and never touches or frees its parent's.
        self._sessions: Once[int, TextCrossEncoder] = Once(
            lambda _pid: TextCrossEncoder(
                folder, threads=1, cuda=False, specific_model_path=folder
            ),
            keep=64,
        )
        try:
            self.relevance("a request", ["a description"])
        except TypeError:
            raise ValueError("it gives vectors, and not a score") from None

    def relevance(self, text: str, descriptions: Sequence[str]) -> list[float]:
        """A logit for each description."""
        # One at a time, because a batch is padded to its longest text.
        logits = self._sessions(os.getpid()).rerank(text, descriptions, batch_size=1)
        return [float(logit) for logit in logits]
