"""Finds where a chain repeats itself."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

#: In links.
LONGEST_CYCLE = 8


class Stretch(NamedTuple):
    cycle: tuple[str, ...]
    times: int


def stretches(links: Sequence[str]) -> Iterator[Stretch]:
    """The chain, cut from the left into its longest repeats, with single links between."""
    start = 0
    while start < len(links):
        size, times = 1, 1
        # A cycle that repeats must come back to its first link.
        if links[start] in links[start + 1 : start + 1 + LONGEST_CYCLE]:
            for tried in range(1, LONGEST_CYCLE + 1):
                repeats = _repeats(links, start, tried)
                if repeats > 1 and tried * repeats > size * times:
                    size, times = tried, repeats
        yield Stretch(tuple(links[start : start + size]), times)
        start += size * times


def _repeats(links: Sequence[str], start: int, size: int) -> int:
    end = start + size
    while end < len(links) and links[end] == links[end - size]:
        end += 1
    return (end - start) // size
