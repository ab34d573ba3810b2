"""Skills that do next to nothing, so that what is measured is the engine."""

import time

from stretto import skill


@skill
def increment(n: int) -> int:
    return n + 1


@skill(pool="io")
def pause(n: int, seconds: float) -> int:
    time.sleep(seconds)
    return n + 1


@skill
def total(numbers: list[int]) -> int:
    return sum(numbers)


@skill
def rotate(text: str) -> str:
    """A new value of the same size, which no store could have kept from the step before."""
    return text[1:] + text[0]


@skill
async def increment_async(n: int) -> int:
    return n + 1
