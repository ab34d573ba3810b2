"""The embedding model and the cross-encoder, run by fastembed. They need the `embed` extra.

A model is a folder, or a repository on Hugging Face, with `onnx/model.onnx` and its tokenizer.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from stretto import CrossEncoder, EmbeddingModel, MissingExtra, model_folder
from stretto.skills.code.errors import NoModel

#: Gives how well each text answers the query.
Scorer = Callable[[str, Sequence[str]], list[float]]


def embedder(name: str) -> Callable[[Sequence[str]], Any]:
    with _explained(name, "Check STRETTO_EMBED_MODEL, or embed_model in stretto.toml."):
        return _embedder(name).embed


def scorer(name: str) -> Scorer:
    with _explained(name, "Check STRETTO_CODE_RERANK_MODEL, or search without reranking."):
        return _cross_encoder(name).relevance


@lru_cache(maxsize=4)
def _embedder(name: str) -> EmbeddingModel:
    # By its folder: for a name that it lists, fastembed may use other weights than those which
    # made the stored vectors.
    return EmbeddingModel(str(model_folder(name)))


_cross_encoder = lru_cache(maxsize=4)(CrossEncoder)


@contextmanager
def _explained(name: str, fix: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise NoModel(f"{MissingExtra(f'The model {name}', 'embed')}\n{fix}") from None
    except Exception as error:  # The hub, the tokenizer and the runtime share no base class.
        cause = str(error).strip().partition("\n")[0][:160]
        raise NoModel(f"Cannot load the model {name} ({cause}). {fix}") from None
