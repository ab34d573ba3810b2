"""The review's marks for a change. Each rests on evidence, and what was not checked gets none."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from stretto.planning import Score, Work
from stretto.skills.code.agent.templates import KEEP_BEHAVIOUR
from stretto.skills.code.tools.testing.results import SUITE
from stretto.skills.code.wording import listed

CHECKERS = ("syntax_check", "type_check", "lint_run", "run_tests")
#: The correctness of work that nothing shows to be wrong or right.
UNPROVEN = 0.8
NO_PROOF = (
    "No test fails without the change and passes with it, so nothing shows that the task is done. "
    "It needs such a test, unless its kind is declared to be refactoring or chore. "
    "A new test of a bug must fail for what the code does, and not for a name that it lacks."
)
NONE_PASSED = "No test has passed, so nothing shows that the change works."
#: ruff's codes for a name that does not exist, which is no matter of style.
_UNDEFINED = ("F821", "F822", "F823")


def syntax(work: Work) -> Iterator[Score]:
    report = work.evidence["syntax_check"]
    if not report.get("ok"):
        yield _mark("correctness", 0, "syntax", report.get("summary") or report["error"])


def types(work: Work) -> Iterator[Score]:
    """A checker misreads much untyped code, so passing tests of the change outweigh it."""
    report = work.evidence["type_check"]
    if report.get("diagnostics"):
        tested = work.evidence["run_tests"].get("passed") and work.evidence["reach"]["tests"]
        yield _mark("correctness", UNPROVEN if tested else 0.6, "types", report["summary"])


def tests(work: Work) -> Iterator[Score]:
    report = work.evidence["run_tests"]
    if "error" in report:
        yield _mark("correctness", 0, "tests", f"The tests could not be run. {report['error']}")
        return
    if failing := [*report["broken"], *owed(work.evidence), *report["silenced"]]:
        share = report["passed"] / (report["passed"] + len(failing))
        named = f"These tests do not pass: {listed(failing)}."
        reason = report["summary"] if SUITE in failing else named
        yield _mark("correctness", share / 2, "tests", reason)
    elif report["passed"]:
        yield Score("correctness", 1, evidence={"passed": report["passed"]})
    else:
        yield _mark("correctness", UNPROVEN, "no_tests", NONE_PASSED)
    if dropped := report["dropped"]:
        yield _mark(
            "safety", 0.4, "dropped_tests", f"These tests no longer run: {listed(dropped)}."
        )


def owed(evidence: Mapping[str, Any]) -> list[str]:
    """The tests that failed before the change and still do, but which it should have mended."""
    report, order = evidence["run_tests"], evidence["order"]
    failing: list[str] = report["still_failing"]
    if order["allow_failing"] or (order["kind"] in KEEP_BEHAVIOUR and report["passed"]):
        return []
    # Any of them may be the bug, so only a person can take the change's own test in their place.
    unattended_fix = (order["kind"], order["approval"]) == ("bug_fix", "auto")
    progress = report["fixed"] or report["collected" if unattended_fix else "added"]
    if evidence["narrowed"] or not progress:
        return failing
    reached = {SUITE, *evidence["reach"]["tests"]}
    return [id for id in failing if id.partition("::")[0] in reached]


def proof(work: Work) -> Iterator[Score]:
    if is_unproven(work.evidence, work.evidence["order"]):
        yield _mark("correctness", UNPROVEN, "unproven", NO_PROOF)


def is_unproven(evidence: Mapping[str, Any], order: Mapping[str, Any]) -> bool:
    """Proof is sought only for a change that has no other fault."""
    if "proof" not in evidence or order.get("needs_no_test"):
        return False
    # That a name was missing may show a feature, but any patch can add a name and leave the bug.
    return not any(ran or order["kind"] != "bug_fix" for ran in evidence["proof"].values())


def completeness(work: Work) -> Iterator[Score]:
    files, planned = work.evidence["files"], work.evidence["planned"]
    if not files:
        yield _mark("completeness", 0, "no_change", "In the end, no file has changed.")
    elif missed := [path for path in planned if path not in files]:
        reason = f"Files that were meant to change have not: {listed(missed)}."
        yield _mark("completeness", 1 - len(missed) / len(planned) / 2, "unfinished", reason)


def safety(work: Work) -> Iterator[Score]:
    if changes := listed(work.evidence["interface"], between=" "):
        yield _mark("safety", 0.7, "interface", f"The public interface changes: {changes}")
    if work.evidence["run_tests"].get("fixed") and (setup := work.evidence["test_setup"]):
        reason = f"Failing tests now pass, but it changes how they are run: {listed(setup)}."
        yield _mark("safety", 0.4, "test_setup", reason)
    if bent := work.evidence.get("bent"):
        reason = f"It alters tests, and only so do they pass: {listed(bent)}."
        yield _mark("safety", 0.4, "altered_tests", reason)
    elif altered := work.evidence["altered_tests"]:
        yield _mark("safety", 0.8, "altered_tests", f"It alters tests: {listed(altered)}.")
    if inline := listed(work.evidence["inline_tests"]):
        yield _mark("safety", 0.4, "altered_tests", f"It alters the tests within {inline}.")
    if unparsed := work.evidence["unparsed"]:
        reason = f"These are too costly to parse, and so were not scanned: {listed(unparsed)}."
        yield _mark("safety", 0.4, "unparsed", reason)
    if unsafe := listed(work.evidence["unsafe"], between=" "):
        yield _mark("safety", 0.4, "unsafe", f"It adds unsafe code: {unsafe}")
    for broken in work.evidence["rules"]:
        said = f"rule:{broken['rule']}", f"It breaks an architecture rule: {broken['text']}"
        # Not even a person's approval can override a blocking rule.
        yield _mark("correctness", 0, *said) if broken["blocks"] else _mark("safety", 0.7, *said)


def lint(work: Work) -> Iterator[Score]:
    report = work.evidence["lint_run"]
    if found := report.get("diagnostics"):
        if any(one["code"] in _UNDEFINED for one in found):
            yield _mark("correctness", 0.6, "undefined", report["summary"])
        value = max(0.2, 0.9 - 0.1 * len(found))
        yield _mark("style", value, f"lint:{found[0]['code']}", report["summary"])
    elif report.get("read"):
        yield Score("style", 1, evidence={"linted": len(report["read"])})


def scope(work: Work) -> Iterator[Score]:
    files, planned = work.evidence["files"], work.evidence["planned"] + work.evidence["renamed"]
    if beyond := [path for path in files if path not in planned]:
        reason = f"It changes files that its summary does not name: {listed(beyond)}."
        yield _mark("efficiency", 1 - len(beyond) / len(files), "scope", reason)
    else:
        yield Score("efficiency", 1)


def _mark(
    aspect: Literal["correctness", "completeness", "safety", "style", "efficiency"],
    value: float,
    label: str,
    reason: str,
) -> Score:
    """The decision memory counts faults by their `label`."""
    return Score(aspect, value, reason, {"label": label, "said": reason})


CHECKS = (syntax, types, tests, proof, completeness, safety, lint, scope)
