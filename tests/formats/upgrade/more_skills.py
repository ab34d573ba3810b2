"""More skills beside those of `v1/`, which both releases load."""

import operator
import time
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

import stretto
from stretto import Context, skill
from tests.support.calls import record


@skill(concurrency=1)
def alone(value: str, ctx: Context) -> str:
    """It is at work until the test opens the gate of that name."""
    record(ctx, "alone", value=value)
    while not Path(f"gate-{value}").exists():
        time.sleep(0.02)
    return value


class Trip(TypedDict):
    seen: Annotated[list, operator.add]


def visit(name, value):
    return lambda _: {"seen": [stretto.node_context().call(name, {"value": value})]}


nodes = {"pack": visit("note", "packed"), "go": visit("hold", 40), "rest": visit("note", "home")}
stretto.graph("trip", StateGraph(Trip).add_sequence([*nodes.items()]).add_edge(START, "pack"))
