"""Ties a running graph to its step: nodes' contexts, progress, tokens and spending."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import LLMResult
from langgraph.config import get_config
from langgraph.runtime import get_runtime

from stretto.engine.calls.context import StepContext

MODES = ["tasks", "messages"]


def report(context: StepContext, namespace: tuple[str, ...], mode: str, data: Any) -> None:
    if mode == "messages":
        # Whole messages are what nodes return, and not a model's stream.
        if isinstance(data[0], AIMessageChunk) and (text := str(data[0].text)):
            context.token(text)
        return
    node = "/".join([*(part.partition(":")[0] for part in namespace), data["name"]])
    state = "started"
    if "result" in data:
        state = "failed" if data["error"] else "interrupted" if data["interrupts"] else "finished"
    context.notify("progress", percent=None, message=f"{node} {state}", node=node, state=state)


class NodeContexts:
    def __init__(self, step: StepContext) -> None:
        self._step = step
        self._made: dict[tuple[str, int], StepContext] = {}

    def current(self) -> StepContext:
        """A task's namespace is the same whenever it runs again, and so are its calls' keys."""
        namespace, info = (
            get_config()["configurable"]["checkpoint_ns"],
            get_runtime().execution_info,
        )
        run = namespace, info.node_attempt if info else 1
        return self._made.setdefault(run, self._step.part(namespace))


class Meter(BaseCallbackHandler):
    """Charges the run with the tokens that LangChain's models report."""

    raise_error = True

    def __init__(self, context: StepContext) -> None:
        self._context = context

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        firsts = (
            getattr(replies[0], "message", None) for replies in response.generations if replies
        )
        usages = (getattr(message, "usage_metadata", None) or {} for message in firsts)
        if tokens := sum(usage.get("total_tokens", 0) for usage in usages):
            self._context.charge(tokens=tokens)
