"""Cuts a long text into parts, and works through them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import TypeVar

from stretto.skills.context import Context

P = TypeVar("P")
T = TypeVar("T")

#: Where to cut, the best first.
_BREAKS = (("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！", "। "), (" ",))
#: Each request reserves its worst case, so more at once would only wait for the budget.
_AT_ONCE = 4


def split(text: str, size: int) -> Iterator[str]:
    """Parts of at most `size` characters, which join up to the text again."""
    start = 0
    while start < len(text):
        end = _cut(text, start + size // 2, start + size)
        yield text[start:end]
        start = end


def filled(text: str, size: int) -> list[str]:
    """The parts that are not blank."""
    return [part for part in split(text, size) if part.strip()]


def _cut(text: str, earliest: int, latest: int) -> int:
    if latest < len(text):
        for marks in _BREAKS:
            found = ((text.rfind(mark, earliest, latest), len(mark)) for mark in marks)
            if ends := [at + length for at, length in found if at >= 0]:
                return max(ends)
    return latest


async def each(ctx: Context, parts: Sequence[P], work: Callable[[P], Awaitable[T]]) -> list[T]:
    """The results, in order. The first failure cancels the rest."""
    waiting, results = enumerate(parts), dict[int, T]()

    async def lane() -> None:
        for place, part in waiting:
            results[place] = await work(part)
            if len(parts) > 1:
                done = len(results)
                ctx.progress(100 * done / len(parts), f"{done} of {len(parts)} parts")

    try:
        async with asyncio.TaskGroup() as lanes:
            for _ in parts[:_AT_ONCE]:
                lanes.create_task(lane())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [results[place] for place in range(len(parts))]
