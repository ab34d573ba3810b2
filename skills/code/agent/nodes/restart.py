"""Takes over a checkpoint of the first release. No test has shown its change, so that is undone."""

from langgraph.graph import END
from langgraph.types import Command, interrupt

from stretto import node_context
from stretto.skills.code.agent.explanation import WISH
from stretto.skills.code.agent.outcome import outcome_of
from stretto.skills.code.agent.prompts import opening
from stretto.skills.code.agent.state import AgentState
from stretto.skills.code.workspace import places


def restart(state: AgentState, node: str = "") -> Command[str]:
    # These receive the answers to the old questions, if they were asked.
    asks = node == "human_gate" and state["order"]["approval"] == "ask"
    answer = asks and interrupt("After the upgrade, the work starts again. To stop it, say abort.")
    wish = f"\nA person asks for a change: {interrupt(WISH)}" if answer == "revise" else ""
    if "abort" in (answer, *(one["action"] for one in state["decisions"])):
        ended: AgentState = {**state, "summary": {"message": ""}, "conversation": {"calls": 0}}
        outcome = outcome_of(ended | {"evidence": {}}, "The work was stopped.", approved=False)
        return Command(goto=END, update={"outcome": outcome})
    # Not by git_reset, which could be taken for a repeat of the old node's own call.
    with places.entered(ctx := node_context(), state["workspace"]) as space:
        files = space.changeset.changed
        space.save({path: one._replace(after=one.before) for path, one in files.items()})
    return Command(goto="explorer", update={"news": opening(ctx, state) + wish})
