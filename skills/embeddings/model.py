"""Loads sentence-embedding models, which fastembed runs."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

from stretto.skills.embeddings.files import INT8, ONNX, model_folder

#: Dense or sparse. SciPy has no types.
Array: TypeAlias = Any


class EmbeddingModel:
    """`name` is one that fastembed lists, a repository on Hugging Face, or a folder.

    With `:int8` or `:fp32` after either of the last two, it is exported from its original weights.
    Raises whatever the hub or the runtime does, if the model cannot be loaded.
    """

    def __init__(self, name: str, *, threads: int | None = None) -> None:
        # A folder is listed too, once it has been registered.
        if not Path(name).is_dir() and (listing := _listing(name)):
            files = [listing["model_file"], *listing["additional_files"]]
            self._folder, self._listed_as = model_folder(listing["sources"]["hf"], files), name
        else:
            self._folder = model_folder(name)
            self._listed_as = _register(self._folder)
        self._threads = threads
        # In 8 bits a batch saves no time, and a text's vector would vary with the others in it.
        self._batch_size = 1 if name.endswith(INT8) else 32
        self._sessions: dict[int, Any] = {}
        self._session()

    def embed(self, texts: Sequence[str]) -> Array:
        """A NumPy matrix, with a row of unit length for each text."""
        return unit_rows(list(self._session().embed(texts, batch_size=self._batch_size)))

    def _session(self) -> Any:
        from fastembed import TextEmbedding

        # A forked child makes its own, and never touches or frees its parent's.
        if (pid := os.getpid()) not in self._sessions:
            self._sessions[pid] = TextEmbedding(
                self._listed_as,
                threads=self._threads,
                cuda=False,
                specific_model_path=str(self._folder),
            )
        return self._sessions[pid]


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
