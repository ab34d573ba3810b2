"""Percentiles of many durations, in little memory."""

from collections.abc import Mapping
from typing import TypeAlias

#: How often each value was seen.
Spread: TypeAlias = Mapping[float, int]


def percentile(spread: Spread, percent: int) -> float | None:
    """By nearest rank, so it is always a value that was seen."""
    rank = -(-sum(spread.values()) * percent // 100)
    for value in sorted(spread):
        rank -= spread[value]
        if rank <= 0:
            return value
    return None


def total(spread: Spread) -> float:
    return sum(value * count for value, count in spread.items())


def absorb(into: dict[float, int], other: Spread) -> None:
    for value, count in other.items():
        into[value] = into.get(value, 0) + count
