"""The demo's workflows. The tour prints them, so they are kept short and narrow."""

import asyncio
from collections import Counter

from stretto.engine.client.workflow import workflow
from stretto.ops.demo.skills import count_gaps, list_modules, look_closer


@workflow
async def survey() -> dict[str, int]:
    batches = await list_modules.step(batches=8)
    gaps: Counter[str] = Counter()
    for counts in await asyncio.gather(*map(count_gaps.step, batches)):
        gaps.update(counts)

    # A closer look can only lower a count. Go on until the worst had one.
    seen: set[str] = set()
    while todo := [m for m, _ in gaps.most_common(3) if m not in seen]:
        gaps[todo[0]] = await look_closer.step(todo[0])
        seen.add(todo[0])
    return dict(gaps.most_common(3))


@workflow(limits={"usd": 0.05})
async def thrifty_survey() -> dict[str, int]:
    return await survey()
