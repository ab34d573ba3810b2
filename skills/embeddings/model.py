"""Loads sentence-embedding models and cross-encoders, which fastembed runs."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from stretto.skills.embeddings.files import INT8, ONNX, model_folder
from stretto.skills.once import Once

#: Dense or sparse. SciPy has no types.
Array: TypeAlias = Any


class EmbeddingModel:
    """`name` is one that fastembed lists, a repository on Hugging Face, or a folder.

    With `:int8` or `:fp32` after either of the last two, it is exported from its original weights.
    Raises whatever the hub or the runtime does, if the model cannot be loaded.
    """

    def __init__(self, name: str, *, threads: int | None = None) -> None:
        from fastembed import TextEmbedding

        # A folder is listed too, once it has been registered.
        if not Path(name).is_dir() and (listing := _listing(name)):
            files = [listing["model_file"], *listing["additional_files"]]
            self._folder, listed_as = model_folder(listing["sources"]["hf"], files), name
        else:
            self._folder = model_folder(name)
            listed_as = _register(self._folder)
        # In 8 bits a batch saves no time, and a text's vector would vary with the others in it.
        self._batch_size = 1 if name.endswith(INT8) else 32
        self._session = _per_process(TextEmbedding, listed_as, self._folder, threads)
        self._session()

    def embed(self, texts: Sequence[str]) -> Array:
        """A NumPy matrix, with a row of unit length for each text."""
        return unit_rows(list(self._session().embed(texts, batch_size=self._batch_size)))


class CrossEncoder:
    """A model that reads a query and a text together, and scores how well they match.

    `name` is as for `model_folder`. Raises whatever the hub or the runtime does, if the model
    cannot be loaded.
    """

    def __init__(self, name: str, *, threads: int | None = None) -> None:
        from fastembed.common.model_description import ModelSource
        from fastembed.rerank.cross_encoder import TextCrossEncoder

        self._folder = model_folder(name)
        listed_as = str(self._folder)
        with suppress(ValueError):  # It is listed already.
            TextCrossEncoder.add_custom_model(listed_as, ModelSource(hf=listed_as), ONNX)
        self._session = _per_process(TextCrossEncoder, listed_as, self._folder, threads)
        try:
            self.relevance("a query", ["a text"])
        except TypeError:
            raise ValueError("it gives vectors, and not a score") from None

    def relevance(self, query: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text."""
        # One at a time, because a batch is padded to its longest text.
        return [float(logit) for logit in self._session().rerank(query, texts, batch_size=1)]


def _per_process(kind: type, name: str, folder: Path, threads: int | None) -> Callable[[], Any]:
    """A session does not survive a fork, so a child makes its own and never frees its parent's."""
    options = {"threads": threads, "cuda": False, "specific_model_path": str(folder)}
    sessions: Once[int, Any] = Once(lambda _pid: kind(name, **options), keep=64)
    return lambda: sessions(os.getpid())


def unit_rows(vectors: list[Array]) -> Array:
    import numpy as np

    rows = np.array(vectors, dtype=np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def _listing(name: str) -> dict[str, Any] | None:
    from fastembed import TextEmbedding

    listed = TextEmbedding.list_supported_models()
    return next((one for one in listed if one["model"].lower() == name.lower()), None)


def _register(folder: Path) -> str:
    """Make known to fastembed a model that it does not list, and return its name there."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = str(folder)
    if not _listing(name):
        file = folder / "1_Pooling" / "config.json"
        first = file.exists() and json.loads(file.read_bytes()).get("pooling_mode_cls_token")
        pooling = PoolingType.CLS if first else PoolingType.MEAN
        size = json.loads((folder / "config.json").read_bytes())["hidden_size"]
        TextEmbedding.add_custom_model(name, pooling, True, ModelSource(hf=name), size, ONNX)
    return name
