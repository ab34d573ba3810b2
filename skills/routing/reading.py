"""Whether a model can read a text's script, which its tokenizer shows."""

import unicodedata
from itertools import compress
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from stretto.skills.routing.ngrams import is_ideograph

_UNKNOWN = ("[UNK]", "<unk>")


def can_read(tokenizer: Any, text: str) -> bool:
    """False if most tokens are unknown or single letters, as in a script new to the model."""
    encoded = tokenizer.encode(text, add_special_tokens=False)
    # The mask leaves out padding.
    tokens = map(tokenizer.id_to_token, compress(encoded.ids, encoded.attention_mask))
    pieces = [token.lstrip("#▁Ġ") for token in tokens if any(map(str.isalpha, token))]
    return 2 * sum(map(_is_fragment, pieces)) <= len(pieces)


def tokenizer_in(folder: Path) -> Any:
    loaded: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # From version 1.0 of the library, only a compiled tokenizer can encode.
    return loaded.compile() if hasattr(loaded, "compile") else loaded


def _is_fragment(piece: str) -> bool:
    letters = unicodedata.normalize("NFD", piece)
    # English has single letters of its own, as in "r u ok" or an acronym.
    single = len(letters) == 1 and not letters.isascii()
    return piece in _UNKNOWN or (single and not is_ideograph(letters))
