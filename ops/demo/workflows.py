"""The demo's workflows. The tour prints them, so they are kept short."""

import asyncio
from collections import Counter

from stretto.engine.client.workflow import workflow
from stretto.ops.demo.skills import count_gaps, list_modules, look_closer


@workflow
async def survey() -> dict[str, int]:
    batches = await list_modules.step(batches=8)
    counts = await asyncio.gather(*map(count_gaps.step, batches))  # in parallel
    gaps = Counter({name: n for batch in counts for name, n in batch.items()})

    # A closer look can only lower a count. So plan again until the worst have had one.
    checked: set[str] = set()
    while suspects := [name for name, _ in gaps.most_common(3) if name not in checked]:
        gaps[suspects[0]] = await look_closer.step(suspects[0])
        checked.add(suspects[0])
    return dict(gaps.most_common(3))


@workflow(limits={"usd": 0.05})
async def thrifty_survey() -> dict[str, int]:
    return await survey()
