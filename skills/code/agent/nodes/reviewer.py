"""Gathers evidence on the finished change, whatever the model has checked, and has it reviewed."""

from dataclasses import asdict
from typing import Any

from langgraph.types import Command

from stretto import CallFailed, node_context
from stretto.planning import Decision, review
from stretto.skills.code.agent.judging.inspection import inspect
from stretto.skills.code.agent.judging.scores import CHECKERS, CHECKS, is_unproven
from stretto.skills.code.agent.state import AgentState, may_go_on, work_of
from stretto.skills.code.tools.testing.proof import weigh_tests
from stretto.skills.code.workspace import places

#: The failures that another change could avoid. Any other, such as a spent budget, ends the run.
_MENDABLE = ("bad_input", "bad_output", "permission", "skill_error")


def reviewer(state: AgentState) -> Command[str]:
    ctx = node_context()
    with places.entered(ctx, state["workspace"]) as space:
        evidence, added = inspect(space)
    evidence |= {name: _report(state, name) for name in CHECKERS}
    evidence["planned"] = state["summary"]["files"] or evidence["files"]
    evidence["renamed"] = [path for one in state["renames"] for path in one["written"]]

    def judge(**least: float) -> Decision:
        judged = evidence | {"order": state["order"]}
        return review(work_of(state, {"added": added}, judged, **least), CHECKS)

    # Low safety calls for a person, who should not be troubled with work that fails anyway.
    if (decision := judge(safety=0)).proceeds:
        ctx.progress(95, "Reviewing: whether a test shows that the task is done")
        fixed, new = (evidence["run_tests"].get(name, []) for name in ("fixed", "added"))
        with places.entered(ctx, state["workspace"]) as space:
            evidence["proof"], evidence["bent"] = weigh_tests(space, fixed, new)
        decision = judge(safety=0)
    if decision.proceeds and is_unproven(evidence, state["order"]):
        demand = judge(safety=0, correctness=1)
        decision = demand if _insists(state, demand) else decision
    if sound := decision.proceeds:
        decision = judge()
    ctx.progress(100, f"Review: {decision.action.replace('_', ' ')}. {decision}")
    update = {"evidence": evidence, "decisions": [asdict(decision)]}
    return Command(goto="human_gate" if sound else "reflection", update=update)


def _report(state: AgentState, checker: str) -> Any:
    node_context().progress(90, f"Reviewing: {checker}")
    try:
        return node_context().call(checker, {"workspace": state["workspace"]})
    except CallFailed as error:
        if error.kind not in _MENDABLE:
            raise
        return {"error": error.message}


def _insists(state: AgentState, demand: Decision) -> bool:
    """On a test. If there is a person to decide, the model is asked for one only once."""
    labels = {mark.get("label") for one in state["decisions"] for mark in one["evidence"]}
    may_ask = "unproven" not in labels and demand.action != "abort" and may_go_on(state)
    return may_ask or state["order"]["approval"] == "auto"
