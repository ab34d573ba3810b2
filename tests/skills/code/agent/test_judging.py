"""How evidence becomes scores."""

import pytest

from stretto.planning import Work, review
from stretto.skills.code.agent import workflow
from stretto.skills.code.agent.judging.interface import interface_changes
from stretto.skills.code.agent.judging.scores import CHECKS
from stretto.skills.code.agent.order import thresholds_of
from stretto.skills.code.agent.templates import kind_of
from stretto.skills.code.workspace.changeset import FileChange

NEAR, FAR = "test_near.py::test", "test_far.py::test"
OWN_TEST_ONLY = {"still_failing": [FAR], "fixed": [], "added": ["x"]}
TYPE_ERROR = {"diagnostics": [{}], "summary": "1 type error."}


def verdict(tests={}, order={}, **evidence):  # noqa: B006
    lists = dict.fromkeys(("broken", "still_failing", "added", "dropped", "silenced"), ())
    lists["collected"] = ()
    evidence = {
        "order": {"kind": "bug_fix", "approval": "auto", "allow_failing": False, **order},
        "run_tests": {**lists, "ok": True, "passed": 5, "fixed": ["x"], **tests},
        "reach": {"tests": ["test_near.py"]},
        "narrowed": False,
        "proof": {"x": True},
        **{name: {"ok": True} for name in ("syntax_check", "type_check", "lint_run")},
        **{name: ["a.py"] for name in ("files", "planned")},
        **{name: [] for name in ("renamed", "interface", "unsafe", "rules", "altered_tests")},
        **{name: [] for name in ("unparsed", "test_setup", "inline_tests")},
        **evidence,
    }
    return review(Work(result=True, evidence=evidence, thresholds=thresholds_of({})), CHECKS).action


@pytest.mark.parametrize(
    ("evidence", "action"),
    [
        ({}, "approve"),
        ({"tests": {"broken": [FAR], "passed": 9999}}, "request_changes"),
        ({"tests": {"still_failing": [FAR]}}, "approve"),
        ({"tests": {"still_failing": [NEAR]}}, "request_changes"),
        ({"tests": {"still_failing": [FAR], "fixed": []}}, "request_changes"),
        ({"tests": {"still_failing": [FAR]}, "narrowed": True}, "request_changes"),
        ({"tests": {"still_failing": [NEAR]}, "order": {"allow_failing": True}}, "approve"),
        ({"tests": {"still_failing": [NEAR]}, "order": {"kind": "refactoring"}}, "approve"),
        ({"tests": OWN_TEST_ONLY}, "request_changes"),
        ({"tests": OWN_TEST_ONLY, "order": {"approval": "ask"}}, "approve"),
        ({"tests": OWN_TEST_ONLY, "order": {"kind": "feature"}}, "approve"),
        ({"tests": {"dropped": [FAR]}}, "ask"),
        ({"proof": {}}, "approve_with_warnings"),
        ({"proof": {}, "order": {"needs_no_test": True}}, "approve"),
        ({"tests": {"passed": 0}}, "approve_with_warnings"),
        ({"run_tests": {"error": "It crashed."}}, "request_changes"),
        ({"type_check": TYPE_ERROR}, "approve_with_warnings"),
        ({"type_check": TYPE_ERROR, "reach": {"tests": []}}, "request_changes"),
        ({"syntax_check": {"ok": False, "summary": "1 syntax error."}}, "request_changes"),
        ({"rules": [{"rule": "r", "text": "", "blocks": True}]}, "request_changes"),
        ({"rules": [{"rule": "r", "text": "", "blocks": False}]}, "approve_with_warnings"),
        ({"altered_tests": ["test_a.py"]}, "approve_with_warnings"),
        ({"bent": ["x"]}, "ask"),
        ({"test_setup": ["pytest.ini"]}, "ask"),
        ({"test_setup": ["pytest.ini"], "tests": {"fixed": [], "added": ["x"]}}, "approve"),
        ({"unparsed": ["a.py"]}, "ask"),
        ({"lint_run": {"diagnostics": [{"code": "F401"}], "summary": ""}}, "approve_with_warnings"),
        ({"lint_run": {"diagnostics": [{"code": "F821"}], "summary": ""}}, "request_changes"),
        ({"files": []}, "request_changes"),
        ({"planned": ["a.py", "b.py", "c.py"]}, "request_changes"),
        ({"files": ["a.py", "b.py"]}, "approve_with_warnings"),
    ],
)
def test_the_verdict_follows_the_evidence(evidence, action):
    assert verdict(**evidence) == action


def test_only_public_names_are_the_interface():
    before = (
        "def kept(a, b): ...\ndef grown(a): ...\ndef _own(): ...\n"
        "def outer():\n    def inner(): ...\nclass Gone:\n    def method(self): ...\n"
    )
    after = "def kept(\n    a,\n    b,\n): ...\ndef grown(a, b): ...\ndef outer(): ...\n"
    assert sorted(interface_changes("m.py", FileChange(before, after, None))) == [
        "m.py::Gone is gone.",
        "m.py::grown was `def grown(a)`, and is now `def grown(a, b)`.",
    ]
    assert not list(interface_changes("tests/test_m.py", FileChange(before, after, None)))


@pytest.mark.parametrize(
    ("task", "kind"),
    [
        ("Fix add()", "bug_fix"),
        ("Add a way to fix typos", "feature"),
        ("Please rename total", "refactoring"),
        ("The address is off by one", "bug_fix"),
    ],
)
def test_the_task_chooses_the_template(task, kind):
    assert kind_of(task) == kind


def test_a_pool_takes_every_step():
    text = str(workflow(pool="near"))
    assert text.count("'pool': 'near'") == text.count("'skill':") + text.count("'graph':")
