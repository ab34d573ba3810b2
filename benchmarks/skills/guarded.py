"""One skill for each guard. Every limit is far out of reach, so no step waits or is refused."""

from typing import Any

from stretto import Context, skill

PERMISSION = "benchmark"


@skill(requires=[PERMISSION])
def permitted(n: int) -> int:
    return n + 1


@skill(cache="1h")
def cached(n: int) -> int:
    return n + 1


@skill(estimate={"tokens": 1})
def metered(n: int, ctx: Context) -> int:
    ctx.charge(tokens=1)
    return n + 1


@skill(rate="1000000/s")
def paced(n: int) -> int:
    return n + 1


@skill(concurrency=1000)
def slotted(n: int) -> int:
    return n + 1


@skill(breaker={"failures": 5, "reset": "30s"})
def protected(n: int) -> int:
    return n + 1


@skill
def long_plan(length: int) -> list[dict[str, Any]]:
    return [{"skill": "increment", "as": "n"} for _ in range(length)]
