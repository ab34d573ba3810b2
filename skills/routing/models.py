"""Which models the `embed_model` setting stands for, and their loading."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from stretto.compose.hints import shorten
from stretto.skills.errors import CallFailed
from stretto.skills.extras import MissingExtra
from stretto.skills.once import Once

if TYPE_CHECKING:
    from stretto.skills.routing.embedding import Embedder, Reranker

#: For English, a fast model, and a larger one and a cross-encoder for its close calls. Then one
#: that reads 50 languages. Each is fetched only when a text needs it.
DEFAULT = (
    "Xenova/all-MiniLM-L6-v2"
    " + sentence-transformers/all-mpnet-base-v2:int8"
    " + cross-encoder/ms-marco-MiniLM-L6-v2:int8, "
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2:fp32"
)
#: With its spaces, because a folder's name may have a plus sign.
PLUS = " + "
NONE = "none"
_BY_SPELLING = (
    f'embed_model = "{NONE}" in stretto.toml (or STRETTO_EMBED_MODEL={NONE}) '
    "to route by spelling, which is less accurate."
)


class Cascade(NamedTuple):
    """One entry of the setting. Each model sees only the close calls of those before it."""

    first: str
    second: str | None = None
    cross_encoder: str | None = None


class EmbeddingUnavailable(CallFailed):
    """A model cannot be loaded. To go on without it would give worse picks, unnoticed."""


def _has_extra() -> bool:
    return all(find_spec(package) for package in ("fastembed", "sklearn"))


def cascades_in(setting: str | None) -> tuple[Cascade, ...]:
    if not setting:
        setting = DEFAULT if _has_extra() else NONE
    cascades = []
    for entry in setting.split(","):
        first, *later = map(_name, entry.split(PLUS))
        if len(later) > 2 or (any(later) and not first):
            raise EmbeddingUnavailable(
                f"embed_model has {shorten(entry.strip(), 160)!r}. Between its commas, write "
                "MODEL, MODEL + LARGER_MODEL, or MODEL + LARGER_MODEL + CROSS_ENCODER."
            )
        if first:
            cascades.append(Cascade(first, *later))
    return tuple(cascades)


def _name(written: str) -> str | None:
    return None if written.strip().lower() in ("", NONE) else written.strip()


def _load_embedder(name: str) -> "Embedder":
    with _explained(f"embedding model {name}"):
        from stretto.skills.routing.embedding import Embedder

        return Embedder(name)


def _load_reranker(name: str) -> "Reranker":
    with _explained(f"cross-encoder {name}"):
        from stretto.skills.routing.embedding import Reranker

        return Reranker(name)


@contextmanager
def _explained(model: str) -> Iterator[None]:
    if not _has_extra():
        missing = MissingExtra(f"The {model}", "embed")
        raise EmbeddingUnavailable(f"{missing}\nOr set {_BY_SPELLING}")
    try:
        yield
    except Exception as error:  # The hub, the tokenizer and the runtime share no base class.
        spaces = " Put spaces around a + between models." if "+" in model else ""
        raise EmbeddingUnavailable(
            f"Cannot load the {model} ({shorten(str(error), 160)}).{spaces} "
            f"Name one that can be loaded, or set {_BY_SPELLING}"
        ) from error


#: A model that fails to load raises, and is tried again next time.
embedder = Once(_load_embedder, keep=8)
reranker = Once(_load_reranker, keep=8)
