"""What these tests' workers serve, beside the usual skills."""

import asyncio
import logging
from typing import TypedDict

from celery import Celery
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

import stretto
from stretto import flow, skill, workflow
from tests.ops.finding import bank  # noqa: F401
from tests.support import skills

app = Celery("till", set_as_current=False)


@skill
def recite(lines: list[str], gate: str = "", complain: bool = False):
    for line in lines:
        print(line)
        skills.pass_gate(gate and f"{gate}-{line}")
    if complain:
        logging.getLogger(__name__).error("It went badly.", exc_info=ValueError("so"))


@skill
def charge(order: int):
    return f"charge-{order}"


@skill
def refund(order: int, broken: int = -1):
    if order == broken:
        raise ConnectionError(f"The bank refused refund {order}.")


@workflow
async def billing(orders: int, broken: int):
    async def bill(order):
        await charge.step(order)
        flow.undo(refund, order, broken)

    await asyncio.gather(*map(bill, range(orders)))
    raise ValueError("The ledger does not balance.")


class Claim(TypedDict, total=False):
    fail: bool
    verdict: str


@stretto.graph("claims")
def claims():
    def look_up(state):
        stretto.node_context().call(charge, {"order": 1})

    def review(state):
        return {"verdict": interrupt("Pay the claim?")}

    def pay(state):
        stretto.node_context().call(refund, {"order": 2})
        if state.get("fail"):
            raise ConnectionError("The bank is shut.")

    builder = (
        StateGraph(Claim).add_sequence([look_up, review, pay]).add_node("notify", lambda _: None)
    )
    return builder.add_edge(START, "look_up").add_edge(START, "notify")


@app.task(name="till.add", shared=False)
def add(left, right):
    return left + right


@app.task(name="till.total", shared=False)
def total(numbers):
    return sum(numbers)
