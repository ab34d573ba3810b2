"""Gives the model one turn in the workspace."""

from dataclasses import asdict
from typing import Any

from langgraph.types import Command
from pydantic import ValidationError

from stretto import CallFailed, Fatal, node_context
from stretto.planning import Decision
from stretto.skills.code.agent import prompts
from stretto.skills.code.agent.prompts import ChangeSummary
from stretto.skills.code.agent.slips import fitted, located
from stretto.skills.code.agent.state import AgentState, workspace_of
from stretto.skills.code.agent.toolbox import CodeExplorer


def explorer(state: AgentState) -> Command[str]:
    # A tool cannot pass the step to a worker that sees the workspace, but the node can.
    workspace_of(state)
    agent = CodeExplorer(ctx := node_context(), state)
    if news := state["news"] if "news" in state else prompts.opening(ctx, state):
        agent.tell(news)
    stops = []
    try:
        answer = agent.turn(prompts.system(ctx), task="plan")
        if isinstance(answer, str) and not workspace_of(state).changeset.changed:
            agent.correct("No file has changed. Go on with the tools, and then call finish.")
            answer = None
    except (Fatal, CallFailed) as error:
        if isinstance(error, CallFailed) and error.kind != "recursion":
            raise
        answer, stops = {}, [asdict(Decision("during", "abort", 1, [str(error)]))]
    update = {"conversation": agent.save(), "news": "", "renames": agent.renames}
    if answer is None:
        return Command(goto="explorer", update=update)
    ended = {"summary": _summary(answer, state), "number": 1, "evidence": {}, "decisions": stops}
    return Command(goto="reflection" if stops else "reviewer", update=update | ended)


def _summary(answer: dict[str, Any] | str, state: AgentState) -> dict[str, Any]:
    """No flaw in it is worth another turn."""
    said = {"reasoning": answer} if isinstance(answer, str) else answer
    said = fitted(said, ChangeSummary.model_json_schema())
    said = located(workspace_of(state), said, existing=True)
    try:
        summary = ChangeSummary.model_validate(said)
    except ValidationError as error:
        wrong = {one["loc"][0] for one in error.errors()}
        summary = ChangeSummary.model_validate({key: said[key] for key in said.keys() - wrong})
    subject = state["order"]["task"].strip().splitlines()[0][:72]
    return summary.model_dump() | {"message": summary.message.replace("\0", "").strip() or subject}
