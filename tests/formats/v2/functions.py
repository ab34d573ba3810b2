"""What the recorded runs use beside the skills of `v1/`. Do not change it once it is released."""

import asyncio
import logging
from datetime import date
from decimal import Decimal
from typing import TypedDict

from celery import Celery
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

import stretto
from stretto import flow, skill, workflow
from tests.support.calls import record

app = Celery("recorded", set_as_current=False)


@app.task(name="add", shared=False)
def add(x, y):
    record(stretto.context(), "add", value=x + y)
    return x + y


@app.task(name="held", shared=False)
def held(value):
    return stretto.context().call("hold", {"value": value})[0]


@app.task(name="total", shared=False)
def total(numbers):
    return sum(numbers)


@skill(estimate={"usd": 0.01})
def add_tax(price: Decimal) -> Decimal:
    record(stretto.context(), "add_tax", value=str(price))
    print("Taxing", price)
    logging.getLogger("shop").warning("The rate is a guess.")
    return price * Decimal("1.2")


def note(value):
    return flow.step("note", value=value)


@workflow
async def invoice(price: Decimal):
    taxed = await add_tax.step(price)
    flow.publish(taxed=taxed, due=date(2030, 1, 31))
    return taxed


@workflow
async def booking(risky: bool):
    await note("kept")
    await note("booked")
    flow.undo(add_tax, Decimal(0))
    return await (flow.step("mended") if risky else flow.receive("end"))


@workflow
async def gathering():
    token = str(flow.uuid())
    await note(token)
    together = note(1), flow.step("hold", value=50), invoice.step(Decimal(5))
    return [*await asyncio.gather(*together), token == await note(token)]


@workflow
async def tally(sum: int = 0):
    if not (amount := await flow.receive("amount", int)):
        return sum
    return await flow.restart(sum=await note(sum + amount))


@workflow
async def countersigned():
    price = await add_tax.step(Decimal(10))
    return [await flow.ask("Pay it?", bool, approvers=["ada", "bob"], quorum=2), price]


@workflow
async def dozing():
    began = flow.now()
    await flow.sleep("10s")
    return (flow.now() - began).total_seconds() >= 10


class Errand(TypedDict):
    done: list


def remember(_: Errand, store: BaseStore) -> None:
    store.put(("people",), "ada", {"likes": "tea"})


def fetch(_: Errand, store: BaseStore) -> Errand:
    context = stretto.node_context()
    done = [context.call("note", {"value": "set out"}), context.call("hold", {"value": 60})[0]]
    return {"done": [*done, store.get(("people",), "ada").value["likes"]]}


builder = StateGraph(Errand).add_sequence([remember, fetch]).add_edge(START, "remember")
stretto.graph("errand", builder.compile(store=InMemoryStore()))
