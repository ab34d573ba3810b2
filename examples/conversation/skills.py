"""A conversation as an ordinary LangGraph graph. A rule stands where a model would."""

import re

from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

import stretto


@stretto.skill(estimate={"usd": 0.001})
def reply(said: list[str]) -> str:
    """Answer the last thing that the user said, knowing all that came before."""
    names = re.findall(r"name is (\w+)", " ".join(said), re.IGNORECASE)
    if "?" in said[-1]:
        return f"Your name is {names[-1]}." if names else "You have not told me."
    return f"Noted. That makes {len(said)} from you."


def respond(state: MessagesState) -> dict:
    said = [message.text for message in state["messages"] if message.type == "human"]
    return {"messages": [AIMessage(stretto.node_context().call(reply, {"said": said}))]}


def forget(state: MessagesState) -> dict:
    if interrupt({"question": "Forget this conversation?", "choices": ["yes", "no"]}) == "no":
        return {"messages": [AIMessage("I will remember it.")]}
    removals = [RemoveMessage(message.id) for message in state["messages"]]
    return {"messages": [*removals, AIMessage("It is forgotten.")]}


def intent(state: MessagesState) -> str:
    return "forget" if state["messages"][-1].text.lower().startswith("forget") else "respond"


builder = StateGraph(MessagesState)
builder.add_node(respond)
builder.add_node(forget)
builder.add_conditional_edges(START, intent)
stretto.graph("chat", builder)
