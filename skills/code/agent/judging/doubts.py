"""What the review could not settle."""

from collections.abc import Iterator

from stretto.skills.code.agent.judging.scores import NO_PROOF, NONE_PASSED, is_unproven
from stretto.skills.code.agent.state import AgentState
from stretto.skills.code.tools.sandbox import ISOLATED
from stretto.skills.code.wording import listed


def doubts_of(state: AgentState) -> list[str]:
    return [*state["summary"]["doubts"], *_gaps(state), *state["brief"]["notes"]]


def _gaps(state: AgentState) -> Iterator[str]:
    evidence = state["evidence"]
    for name in ("type_check", "lint_run"):
        if not (report := evidence[name]).get("read"):
            yield report.get("summary") or f"{name} failed: {report['error']}"
    tests = evidence["run_tests"]
    if is_unproven(evidence, state["order"]):
        yield NO_PROOF
    elif (proof := evidence.get("proof")) and not any(proof.values()):
        yield f"Without the change, its tests fail only for a missing name: {listed([*proof])}."
    if not tests.get("passed"):
        yield NONE_PASSED
    if failing := tests.get("still_failing"):
        yield f"Tests that failed before still do: {listed(failing)}."
    if not evidence["reach"]["tests"]:
        yield "The code graph shows no test that reaches the change."
    elif weak := evidence["reach"]["weak"]:
        yield f"Tests cover these weakly, and the change reaches them: {listed(weak)}."
    if evidence["narrowed"]:
        yield "Only the tests that were named have run."
    if tests.get("sandbox", ISOLATED) != ISOLATED:
        yield f"The tests could reach the network and your files. Sandbox: {tests['sandbox']}."
    yield from (one["summary"] for one in state["renames"] if one["left"])
