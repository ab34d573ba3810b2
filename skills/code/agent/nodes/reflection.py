"""Lays the evidence of a failed attempt before the model, which works out why and amends it."""

from collections.abc import Iterator

from langgraph.graph import END
from langgraph.types import Command

from stretto import node_context
from stretto.skills.code.agent.outcome import attempt_of, outcome_of
from stretto.skills.code.agent.prompts import tests_of
from stretto.skills.code.agent.remembering import remember
from stretto.skills.code.agent.state import AgentState, decisions_of, may_go_on, workspace_of
from stretto.skills.code.context.pieces import fenced
from stretto.skills.code.wording import listed

_DIFF, _LISTED = 16_000, 10


def reflection(state: AgentState) -> Command[str]:
    ctx, decision, number = node_context(), decisions_of(state)[-1], state["number"]
    origin, attempt = workspace_of(state).origin, attempt_of(state)
    ctx.progress(100, f"Attempt {number} has failed. {decision}")
    if state["order"]["memory"] and attempt["diff"]:
        remember(ctx, origin, attempt)
    if decision.action == "abort" or not may_go_on(state):
        spent = f"No plan is left after {number}."
        spent = "No call is left." if number < state["order"]["plans"] else spent
        reason = str(decision) if decision.action == "abort" else f"{spent} {decision}"
        return Command(goto=END, update={"outcome": outcome_of(state, reason, approved=False)})
    tests = state["evidence"]["run_tests"]
    failing = [*tests.get("broken", ()), *tests.get("still_failing", ())]
    update = {"news": "\n".join(_findings(state, failing)), "failed_before": failing}
    return Command(goto="explorer", update={**update, "reflections": 1})


def _findings(state: AgentState, failing: list[str]) -> Iterator[str]:
    evidence, before = state["evidence"], state.get("failed_before", [])
    yield f"## Attempt {state['number']} is sent back"
    yield from (f"- {reason}" for reason in decisions_of(state)[-1].reasons)
    if evidence["diff"]:
        yield f"Your changes, which are still in place:\n{fenced(evidence['diff'][:_DIFF], 'diff')}"
    if "output" in evidence["run_tests"]:
        yield tests_of(evidence["run_tests"])
    facts = {
        "Did not fail before your changes": evidence["run_tests"].get("broken", []),
        "Failed after your last attempt too": [id for id in failing if id in before],
        "Failed after your last attempt, and not now": [id for id in before if id not in failing],
        "What uses the changed code": evidence["reach"]["callers"],
        "Weakly covered by tests": evidence["reach"]["weak"],
    }
    yield from (f"{title}: {listed(names, _LISTED)}." for title, names in facts.items() if names)
    yield "Say what this shows of the cause. Then amend your changes, or drop them with git_reset."
