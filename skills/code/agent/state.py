"""The graph's state, which is all JSON."""

import operator
from dataclasses import replace
from typing import Annotated, Any, TypedDict

from stretto import node_context
from stretto.planning import Decision, Work
from stretto.skills.code.agent.briefing import PlannerBrief
from stretto.skills.code.agent.order import FixRequest, thresholds_of
from stretto.skills.code.workspace import places
from stretto.skills.code.workspace.workspace import Workspace


class Inputs(TypedDict):
    workspace: str
    order: FixRequest
    baseline: dict[str, Any]
    brief: PlannerBrief


class Outputs(TypedDict):
    outcome: dict[str, Any]


class AgentState(Inputs, Outputs):
    #: What the `Explorer` has saved, and what the model is to be told before its next turn.
    conversation: dict[str, Any]
    news: str
    #: The reports of `rename_symbol`, which changes files that the model need not name.
    renames: Annotated[list[dict[str, Any]], operator.add]

    #: How many attempts have ended. Of the latest: the model's `summary`, and the review's finds.
    number: Annotated[int, operator.add]
    summary: dict[str, Any]
    evidence: dict[str, Any]
    #: The tests that failed in the attempt before it.
    failed_before: list[str]

    decisions: Annotated[list[dict[str, Any]], operator.add]
    reflections: Annotated[int, operator.add]


def workspace_of(state: AgentState) -> Workspace:
    """On a worker that cannot see it, this passes the step on."""
    return Workspace(places.require(node_context(), state["workspace"]))


def decisions_of(state: AgentState) -> list[Decision]:
    return [Decision(**one) for one in state["decisions"]]


def work_of(state: AgentState, result: Any, evidence: dict[str, Any], **least: float) -> Work:
    """For `review`, with `least` in place of those thresholds."""
    return Work(
        goal=state["order"]["task"],
        plan_number=state["number"],
        result=result,
        evidence=evidence,
        # Without their kinds, since to fail tests twice is no sign that the approach is wrong.
        decisions=[replace(one, kinds=()) for one in decisions_of(state)],
        thresholds=thresholds_of(state["order"]["thresholds"] | least),
    )


def may_go_on(state: AgentState) -> bool:
    most = thresholds_of(state["order"]["thresholds"]).calls
    return state["number"] < state["order"]["plans"] and state["conversation"]["calls"] < most
