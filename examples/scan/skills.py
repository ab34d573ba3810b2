"""Sorts waste from a photo. Each stage returns only updates, and reducers collect its trace."""

import time
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from stretto import Context, Update, skill

BINS = {"glass": "green", "paper": "blue", "plastic": "yellow", "metal": "yellow"}
POINTS = 10


class Sighting(BaseModel):
    thing: str
    material: Literal["glass", "paper", "plastic", "metal", "other"]


def traced(stage: str, began: float, **updates: Any) -> Update:
    return Update(history=stage, latencies={stage: round(time.monotonic() - began, 3)}, **updates)


@skill
async def vision(photo: str, ctx: Context) -> Update:
    """Name the thing in a photo of this folder, and its material."""
    began, image = time.monotonic(), Path(Path(photo).name)
    seen = await ctx.llm.aextract("What is this?", Sighting, images=[image], max_tokens=100)
    return traced("vision", began, sighting=seen)


@skill
def rule(sighting: Sighting) -> Update:
    return traced("rule", time.monotonic(), bin=BINS.get(sighting.material, "unknown"))


@skill(retries=1)
async def answer(question: str, sighting: Sighting, bin: str, ctx: Context) -> Update:
    began = time.monotonic()
    facts = f"The thing is a {sighting.thing} of {sighting.material}. Its bin is: {bin}."
    reply = await ctx.llm.agenerate(question, system=facts, stream=True, max_tokens=200)
    return traced("answer", began, reply=reply.content)


@skill
def reward(ctx: Context) -> Update:
    began = time.monotonic()
    ctx.store[f"points:{ctx.key}"] = POINTS  # Under its key, so that a repeat pays once.
    return traced("reward", began, points=POINTS)
