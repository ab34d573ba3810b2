"""Text as weighted character n-grams, which need no knowledge of its language."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

Vector = dict[str, float]

_SIZES = range(2, 6)


def words(text: str) -> list[str]:
    """Folded and decomposed, so that Korean syllables and accented letters match in part."""
    folded = unicodedata.normalize("NFKD", text).casefold()
    return "".join(map(_kept, folded)).split()


def _kept(character: str) -> str:
    # Not `\w`, which would cut words at the vowel signs of Hindi or Thai.
    category = unicodedata.category(character)
    if category == "So":
        return f" {character} "
    return character if category[0] in "LMN" else " "


def is_ideograph(character: str) -> bool:
    """Whether it is a word by itself, as in Chinese."""
    return unicodedata.name(character, "").startswith("CJK")


def _count(text: str) -> Counter[str]:
    found = words(text)
    grams = Counter(f"{first}+{second}" for first, second in pairwise(found))
    for word in found:
        padded = f" {word} "
        grams.update(padded[at : at + n] for n in _SIZES for at in range(len(padded) - n + 1))
        if not word.isascii():
            grams.update(filter(is_ideograph, word))
    return grams


class Vocabulary:
    """TF-IDF. `vectors` are those of the texts that it was made from."""

    def __init__(self, texts: Sequence[str]) -> None:
        counts = [_count(text) for text in texts]
        spread = Counter(gram for grams in counts for gram in grams)
        self._rarest = 1 + math.log(1 + len(texts))
        self._rarity = {gram: self._rarest - math.log(1 + n) for gram, n in spread.items()}
        self.vectors = [self._weigh(grams) for grams in counts]

    def vector(self, text: str) -> Vector:
        """Unknown n-grams count towards its length, so that foreign text matches weakly."""
        weights = self._weigh(_count(text))
        return {gram: weight for gram, weight in weights.items() if gram in self._rarity}

    def _weigh(self, grams: Counter[str]) -> Vector:
        weights = {
            gram: (1 + math.log(n)) * self._rarity.get(gram, self._rarest)
            for gram, n in grams.items()
        }
        length = math.hypot(*weights.values())
        return {gram: weight / length for gram, weight in weights.items()}
