"""The graph. Each node is checkpointed, so a lost worker costs one turn of the model at most."""

from typing import Any

from langgraph.graph import END, START, StateGraph

from stretto.skills.code.agent.nodes.explorer import explorer
from stretto.skills.code.agent.nodes.human_gate import human_gate
from stretto.skills.code.agent.nodes.reflection import reflection
from stretto.skills.code.agent.nodes.restart import restart
from stretto.skills.code.agent.nodes.reviewer import reviewer
from stretto.skills.code.agent.state import AgentState, Inputs, Outputs


def build() -> StateGraph[AgentState, None, Inputs, Outputs]:
    builder = StateGraph(AgentState, input_schema=Inputs, output_schema=Outputs)
    builder.add_node(explorer, destinations=("explorer", "reviewer", "reflection"))
    builder.add_node("reviewer", _guarded(reviewer), destinations=("human_gate", "reflection"))
    builder.add_node("human_gate", _guarded(human_gate), destinations=("reflection", END))
    builder.add_node("reflection", _guarded(reflection), destinations=("explorer", END))
    for name in ("planner", "tool_router", "executor"):  # Only old checkpoints lead to these.
        builder.add_node(name, restart)
    return builder.add_edge(START, "explorer")


def _guarded(node: Any) -> Any:
    return lambda state: node(state) if "conversation" in state else restart(state, node.__name__)
