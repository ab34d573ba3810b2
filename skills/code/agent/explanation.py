"""What a person is shown before deciding. It is the question's `details`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from stretto import StrettoError, node_context
from stretto.skills.code.agent.judging.doubts import doubts_of
from stretto.skills.code.agent.state import AgentState, decisions_of
from stretto.skills.code.workspace import places
from stretto.skills.code.workspace.diffs import diff_of

CHOICES = ["approve", "revise", "reject", "abort"]
WISH = "What should be different?"
#: Each open doubt multiplies the confidence by this.
_DOUBT = 0.9
_LISTED, _OUTPUT = 8, 2_000


def of_change(state: AgentState) -> dict[str, Any]:
    decision, evidence, brief = decisions_of(state)[-1], state["evidence"], state["brief"]
    doubts, tests, reach = doubts_of(state), evidence["run_tests"], evidence["reach"]
    checks = [evidence[name].get("summary") for name in ("syntax_check", "type_check", "lint_run")]
    results = [f"{what}: {id}" for what in ("fixed", "added") for id in tests.get(what, ())]
    results += (f"fails without the change: {id}" for id in evidence["proof"])
    confidence = decision.scores["overall"] * decision.confidence * _DOUBT ** len(doubts)
    return {
        "question": f"Commit this on the new branch {state['order']['branch']}?",
        "message": state["summary"]["message"],
        "decision": decision.action,
        "reasons": [*filter(None, [state["summary"]["reasoning"], *decision.reasons])],
        "alternatives": state["summary"]["alternatives"] | _failed_attempts(state),
        "diff": evidence["diff"],
        "confidence": round(confidence, 2),
        "scores": decision.scores,
        "evidence": {
            "code": [f"read {place}" for place in brief["places"][:_LISTED]],
            "graph": [
                *reach["callers"][:_LISTED],
                *(f"tested by {p}" for p in reach["tests"][:_LISTED]),
            ],
            "documents": reach["documents"][:_LISTED],
            "history": brief["cases"],
            "checks": [*filter(None, checks)],
            "tests": [
                f"before: {state['baseline']['summary']}",
                f"after: {tests.get('summary') or tests['error']}",
                *results[:_LISTED],
                tests.get("output", "")[-_OUTPUT:].strip(),
            ],
        },
        "doubts": doubts,
    }


def of_call(state: AgentState, tool: str, args: Mapping[str, Any]) -> dict[str, Any]:
    """With the changes so far and, for a deletion, what would be lost."""
    users: list[str] = []
    with places.entered(node_context(), state["workspace"]) as space:
        changes = space.changeset.changed
        with suppress(StrettoError), space.reader() as reader:  # The tool will say what is wrong.
            path = space.path(str(args.get("path", "")))
            changes |= space.preview({path: None})
            links = (link for one in reader.symbols_in(path) for link in reader.edges_to(one.id))
            users = [f"{e.path}:{e.line} {e.kind} {e.target}" for e in links if e.path != path]
    return {
        "question": f"Allow the high-risk {tool} {json.dumps(args, ensure_ascii=False)}?",
        "decision": "ask",
        "reasons": [f"{tool} is high-risk."],
        "alternatives": _failed_attempts(state),
        "diff": diff_of(changes),
        "evidence": {"graph": users[:_LISTED]},
        "doubts": [],
    }


def _failed_attempts(state: AgentState) -> dict[str, str]:
    setbacks = (one for one in decisions_of(state) if not one.proceeds and one.action != "ask")
    return {f"Failed attempt {n}": one.reasons[0] for n, one in enumerate(setbacks, 1)}
