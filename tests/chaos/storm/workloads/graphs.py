"""A LangGraph graph goes on from its checkpoints, so each of its nodes has one result."""

import operator
from itertools import pairwise
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

import stretto
from tests.chaos.storm.workloads.stamps import AMPLE, assert_follows, stamp


class Stamps(TypedDict):
    #: Each was made after the one before it.
    stamps: Annotated[list[str], operator.add]


def _next(name, state):
    return {"name": name, "after": state["stamps"][-1] if state["stamps"] else ""}


def draft(state: Stamps):
    return {"stamps": [stretto.node_context().call(stamp, _next("draft", state))]}


async def polish(state: Stamps):
    return {"stamps": [await stretto.node_context().acall(stamp, _next("polish", state))]}


def review(state: Stamps):
    return {"stamps": [interrupt("Any remark?")]}


def sign(state: Stamps):
    return {"stamps": [stretto.node_context().call(stamp, _next("sign", state))]}


for _name, _nodes in {
    "reviewed": [draft, review, sign],
    "reviewed_async": [polish, review, sign],
    "unreviewed": [draft, sign],
}.items():
    _builder = StateGraph(Stamps).add_sequence(_nodes).add_edge(START, _nodes[0].__name__)
    stretto.graph(_name, _builder)


def _submit(user, graph, **keys):
    step = {"graph": graph, "with": {"stamps": []}, **keys}
    return user.submit({"steps": step, "limits": AMPLE}, budget=AMPLE)


def interrupt_a_graph(user):
    run = _submit(user, user.random.choice(["reviewed", "reviewed_async"]))
    user.wait_until(run.questions, "the interrupt")
    assert user.insist(run.answer, "a remark", "review") or user.outages
    drafted, remark, signed = user.result(run)["stamps"]
    assert remark == "a remark", remark
    assert_follows(user, run, drafted, "")
    assert_follows(user, run, signed, remark)


def share_a_thread(user):
    """Two runs at once take turns on it, in the order they were submitted."""
    runs = [_submit(user, "unreviewed", thread=user.key) for _ in range(2)]
    first, second = (user.result(run)["stamps"] for run in runs)
    assert second[:2] == first and len(second) == 4, (first, second)
    for turn, (after, made) in enumerate(pairwise(["", *second])):
        assert_follows(user, runs[turn // 2], made, after)
