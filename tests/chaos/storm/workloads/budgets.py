"""Branches of every kind of workflow want more than their budget holds. The audit counts."""

import asyncio
from typing import TypedDict

from celery import group
from langgraph.graph import START, StateGraph

import stretto
from tests.chaos.storm.workloads.stamps import PRICE, stamp, stamping
from tests.support.tasks import app

WANTED, ADMITTED = 5, 3
BUDGET = {"usd": ADMITTED * PRICE}


@stretto.workflow(limits=BUDGET)
async def overspend():
    await asyncio.gather(*(stamp.step(f"item{n}") for n in range(WANTED)))


@app.task(name="spend", shared=False)
def spend():
    return stretto.context().call(stamp, {"name": "task"})


class Purchases(TypedDict):
    last: str


def _buy(state: Purchases):
    return {"last": stretto.node_context().call(stamp, {"name": "node"})}


stretto.graph(
    "shopping",
    StateGraph(Purchases).add_node(_buy).add_edge(START, "_buy").add_edge("_buy", "_buy"),
)


def exhaust_a_budget(user):
    workflow, options = user.random.choice(
        [
            (overspend, {}),
            ({"steps": {"each": [0] * WANTED, "do": stamping("one")}, "limits": BUDGET}, {}),
            ({"steps": {"graph": "shopping", "with": {"last": ""}}, "limits": BUDGET}, {}),
            (group(spend.s() for _ in range(WANTED)), {"limits": BUDGET}),
        ]
    )
    run = user.submit(workflow, budget=BUDGET, **options)
    assert (outcome := user.outcome(run)) == "quota", outcome
