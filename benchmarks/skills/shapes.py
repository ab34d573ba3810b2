"""The skills of `benchmarks.shapes`, and the shapes that can be written as workflow functions."""

import asyncio
import secrets

from benchmarks.skills.guarded import metered, paced, slotted
from benchmarks.skills.plain import increment, rotate, total
from stretto import Context, flow, skill, workflow

BUDGET = 10**12


@skill
def noise(size: int) -> str:
    """Text that no store has seen."""
    return secrets.token_hex(size // 2)


@skill
def length(text: str) -> int:
    return len(text)


@skill
def lengths(texts: list[str]) -> int:
    return sum(map(len, texts))


@skill(retries=0)
def total_when_retried(numbers: list[int], ctx: Context) -> int:
    if ctx.attempt == 1:
        raise RuntimeError("The first attempt always fails.")
    return sum(numbers)


@workflow
async def diamonds(n: int, count: int) -> int:
    for _ in range(count):
        n = await total.step(list(await asyncio.gather(increment.step(n), increment.step(0))))
    return n


@workflow
async def unread(count: int, size: int) -> int:
    for _ in range(count):
        await noise.step(size)
    return await increment.step(0)


@workflow
async def several_steps(items: list[int]) -> int:
    async def body(n: int) -> int:
        return await increment.step(await increment.step(await increment.step(n)))

    return await total.step(await asyncio.gather(*map(body, items)))


@workflow
async def child(n: int) -> int:
    return await increment.step(n)


@workflow
async def children(items: list[int]) -> int:
    return await total.step(await asyncio.gather(*map(child.step, items)))


@workflow(limits={"tokens": BUDGET})
async def guards(items: list[int]) -> int:
    async def body(n: int) -> int:
        return await slotted.step(await paced.step(await metered.step(n)))

    return await total.step(await asyncio.gather(*map(body, items)))


@workflow
async def graphs(items: list[int]) -> int:
    async def body(n: int) -> int:
        return await increment.step((await flow.step("counting", n=n, until=0))["n"])

    return await total.step(await asyncio.gather(*map(body, items)))


@workflow
async def signals(count: int) -> int:
    return sum([await increment.step(await flow.receive("n", int)) for _ in range(count)])


@workflow
async def large_value(text: str, steps: int) -> str:
    for _ in range(steps):
        text = await rotate.step(text)
    return text
