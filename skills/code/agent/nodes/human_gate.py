"""Asks a person about the finished change."""

from dataclasses import asdict, replace

from langgraph.graph import END
from langgraph.types import Command, interrupt

from stretto.planning import Decision, Score, review
from stretto.skills.code.agent.explanation import CHOICES, WISH, of_change
from stretto.skills.code.agent.outcome import outcome_of
from stretto.skills.code.agent.state import AgentState, decisions_of, work_of


def human_gate(state: AgentState) -> Command[str]:
    if state["order"]["approval"] == "auto":
        if (last := decisions_of(state)[-1]).action == "ask":
            return _rejected(state, "review", f"Only a person could approve this. {last}")
        return _approved(state, "The review approved it, and no person was to be asked.")
    answer = interrupt({**of_change(state), "choices": CHOICES})
    if answer == "revise":
        return _rejected(state, "person", f"A person asks for a change: {interrupt(WISH)}")
    if answer == "reject":
        return _rejected(state, "person", "A person rejected the change.")
    if answer == "abort":
        reasons = ["A person stopped the work."]
        return _back(Decision("after", "abort", 1, reasons, kinds=["person"]))
    return _approved(state, "A person approved it.")


def _approved(state: AgentState, reason: str) -> Command[str]:
    return Command(goto=END, update={"outcome": outcome_of(state, reason, approved=True)})


def _rejected(state: AgentState, by: str, reason: str) -> Command[str]:
    """Through `review`, which counts it with the other rejections."""
    work = work_of(state, True, {}, correctness=1)
    decision = review(work, [lambda _: Score("correctness", 0, reason)])
    return _back(replace(decision, confidence=1, evidence=[], kinds=[by], scores={}))


def _back(decision: Decision) -> Command[str]:
    return Command(goto="reflection", update={"decisions": [asdict(decision)]})
