"""LangGraph graphs, apart from the other skills because importing it takes seconds."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

import stretto


class Counter(TypedDict):
    n: int
    until: int


class Conversation(TypedDict):
    messages: Annotated[list[str], operator.add]


def count(state: Counter) -> dict[str, int]:
    return {"n": state["n"] + 1}


def again(state: Counter) -> str:
    return "count" if state["n"] < state["until"] else END


def echo(state: Conversation) -> Conversation:
    return {"messages": state["messages"][-1:]}


counting = StateGraph(Counter).add_node(count).add_edge(START, "count")
stretto.graph("counting", counting.add_conditional_edges("count", again), recursion_limit=10**6)
stretto.graph("echoing", StateGraph(Conversation).add_node(echo).add_edge(START, "echo"))
