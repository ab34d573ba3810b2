"""How the work has ended: for the workflow's output, and for the decision memory."""

from collections.abc import Mapping
from typing import Any

from stretto.skills.code.agent.judging.doubts import doubts_of
from stretto.skills.code.agent.judging.scores import CHECKERS
from stretto.skills.code.agent.state import AgentState, decisions_of, workspace_of
from stretto.skills.code.workspace.diffs import diff_of


def outcome_of(state: AgentState, reason: str, *, approved: bool) -> dict[str, Any]:
    decisions, changes = decisions_of(state), workspace_of(state).changeset.changed
    # What ends the work is a rejection too, unless it is the monitor or a person's wish.
    rejections = [
        one
        for one in decisions
        if one.action in ("reject", "request_changes")
        or (one.action == "abort" and one.alternatives)
    ]
    return {
        "approved": approved,
        "reason": reason,
        "message": state["summary"]["message"],
        "diff": diff_of(changes),
        "files": [*changes],
        "scores": _scores(state),
        "doubts": doubts_of(state) if state["evidence"] else [],
        "plans": state["number"],
        "tool_calls": state["conversation"]["calls"] + len(CHECKERS) * len(_reviews(state)),
        "reflections": state["reflections"],
        "rejections": len(rejections),
        "attempt": attempt_of(state) if approved else None,
    }


def attempt_of(state: AgentState) -> dict[str, Any]:
    last = decisions_of(state)[-1]
    by_person = "person" in last.kinds
    labelled = [one for one in last.evidence if "label" in one]
    comments = [{"by": "review", "text": one["said"], "kind": one["label"]} for one in labelled]
    if not (labelled or last.proceeds):
        by, kind = ("person", "") if by_person else ("review", ",".join(last.kinds))
        comments = [{"by": by, "text": last.reasons[0], "kind": kind}]
    return {
        "number": state["number"],
        "task": state["order"]["task"],
        "diff": diff_of(workspace_of(state).changeset.changed),
        "verdict": "rejected" if by_person else "failed",
        "kind": state["order"]["kind"],
        "approach": state["summary"]["reasoning"] or state["summary"]["message"],
        "context": state["brief"]["paths"],
        "comments": comments,
        "scores": _scores(state),
    }


def _reviews(state: AgentState) -> list[Mapping[str, float]]:
    return [one.scores for one in decisions_of(state) if one.scores]


def _scores(state: AgentState) -> Mapping[str, float]:
    return _reviews(state)[-1] if state["evidence"] else {}
