import re
from collections import Counter

from stretto import skill


@skill
def split(text: str) -> list[str]:
    """Split a text into sentences."""
    return re.split(r"(?<=[.!?])\s+", text.strip())


@skill(retries=2, timeout="10s")
def find_words(sentence: str) -> list[str]:
    """List a sentence's words, in lower case."""
    return re.findall(r"\w+", sentence.lower())


@skill
def most_common(words: list[str], top: int = 3) -> dict[str, int]:
    """Count the commonest words."""
    return dict(Counter(words).most_common(top))
