"""Unattended, a change is committed only if a test shows that it does the task."""

import pytest

from stretto.testing import ScriptedModel
from tests.support.fixing import MEND, MENDING, RIGHT, attempt, call, edit, everything, finish

pytestmark = pytest.mark.heavy

COMMENT = edit("    return price +", "    # The discount is fixed.\n    return price +")
NEW_NAME = edit("def discounted", "FREE = 100\n\n\ndef discounted")
ONE_DIGIT = edit(":.2f", ":.1f", "shop/web.py")
NO_PROOF = "No test fails without the change"


def own_test(check, imported="discounted"):
    text = f"from shop.prices import {imported}\n\n\ndef test_own():\n    assert {check}\n"
    return edit("", text, "tests/test_own.py")


def module_test(check):
    text = f"from shop import prices\n\n\ndef test_own():\n    assert {check}\n"
    return edit("", text, "tests/test_own.py")


@pytest.fixture
def untested(repo):
    """No test shows the bug."""
    return repo.write({"tests/test_cart.py": None}).commit()


@pytest.mark.parametrize(
    ("edits", "inputs"),
    [
        ([COMMENT], {}),
        ([COMMENT], {"thresholds": {"correctness": 0, "overall": 0}}),
        ([COMMENT], {"task": "Simplify the discount"}),
        ([MEND], {"test_command": ["true"]}),
        ([edit("/ 100", "/ 100.0"), own_test("discounted(1, 0) == 1")], {}),
        ([COMMENT, own_test("'is fixed' in open('shop/prices.py').read()")], {}),
        ([own_test("discounted(1, 0) == 1")], {}),
        ([edit("", "1\n", "tests/in.csv"), own_test("open('tests/in.csv').read()")], {}),
        ([NEW_NAME, own_test("FREE == 100", "FREE")], {}),
        ([NEW_NAME, module_test("prices.FREE == 100")], {}),
        ([NEW_NAME, module_test("hasattr(prices, 'FREE')")], {}),
        ([edit("percent):", "percent, z=0):"), own_test("discounted(1, 0, z=1)")], {}),
        ([edit("The price", "The low price"), own_test("'low' in discounted.__doc__")], {}),
        ([MEND], {}),
    ],
    ids=[
        "comment",
        "low bar",
        "guessed kind",
        "exit code",
        "idle test",
        "text",
        "only a test",
        "a test and its data",
        "a new name",
        "a new attribute",
        "hasattr",
        "a new keyword",
        "docstring",
        "right",
    ],
)
def test_without_such_a_test_nothing_is_committed(fix, untested, edits, inputs):
    before = everything(untested)
    result = fix(ScriptedModel(attempt(*edits)), plans=1, **inputs)
    assert (result["status"], result["scores"]["correctness"]) == ("aborted", 0.8)
    assert NO_PROOF in result["reason"] and NO_PROOF in " ".join(result["doubts"])
    assert everything(untested) == before


def test_the_model_is_asked_for_the_test_and_adds_it_to_its_change(fix, untested):
    testing = call("edit_file", **own_test("discounted(100, 10) == 90"))
    model = ScriptedModel([MENDING, finish()], [testing, finish()])
    result = fix(model)
    assert "discounted  (no test found)" in model.prompts[0]
    assert NO_PROOF in model.prompts[1] and "Weakly covered by tests: shop/" in model.prompts[1]
    assert (result["status"], result["scores"]["correctness"]) == ("committed", 1)
    assert result["files"] == ["shop/prices.py", "tests/test_own.py"]


def test_a_person_may_accept_the_doubt_once_the_model_has_been_asked(fix, untested):
    result = fix(ScriptedModel(RIGHT, finish()), {"human_gate": "approve"})
    assert (result["status"], result["plans"]) == ("committed", 2)
    assert NO_PROOF in " ".join(result["doubts"])


def test_a_declared_chore_needs_no_test(fix):
    result = fix(ScriptedModel(attempt(COMMENT)), kind="chore")
    assert result["status"] == "committed" and NO_PROOF not in " ".join(result["doubts"])


@pytest.mark.parametrize(
    "test", [own_test("FREE == 100", "FREE"), module_test("prices.FREE == 100")]
)
def test_a_test_of_a_new_name_counts_with_a_doubt(fix, untested, test):
    result = fix(ScriptedModel(attempt(NEW_NAME, test)), task="Add FREE")
    assert result["status"] == "committed"
    assert "fail only for a missing name: tests/test_own.py" in " ".join(result["doubts"])


def test_a_failing_test_cannot_be_bent_to_fit_a_wrong_change(fix):
    bending = edit("== 90", "== 0", "tests/test_cart.py")
    wrong = edit("+ price * percent / 100", "- price * percent / 10")
    result = fix(ScriptedModel(attempt(wrong, bending)), plans=1)
    assert result["status"] == "aborted"
    assert "only so do they pass: tests/test_cart.py::test_discount" in result["reason"]


def test_a_passing_test_cannot_be_weakened_to_hide_what_the_change_breaks(fix):
    weakening = edit(' == "1.00"', "", "tests/test_web.py")
    result = fix(ScriptedModel(attempt(MEND, ONE_DIGIT, weakening)), plans=1)
    assert result["status"] == "aborted"
    assert "only so do they pass: tests/test_web.py::test_render" in result["reason"]


def test_a_passing_test_may_be_made_to_demand_the_new_behaviour(fix, untested):
    updating = edit('"1.00"', '"1.0"', "tests/test_web.py")
    assert fix(ScriptedModel(attempt(ONE_DIGIT, updating)), plans=1)["status"] == "committed"


def test_a_test_that_was_there_proves_a_fix_of_its_import(fix, untested):
    untested.write({"tests/test_own.py": own_test("FREE == 100", "FREE")["new"]}).commit()
    assert fix(ScriptedModel(attempt(NEW_NAME)), plans=1)["status"] == "committed"


@pytest.mark.parametrize("path", ["tests/expected.csv", "shop/total.golden"])
def test_the_expected_output_cannot_be_bent_to_fit_the_bug(fix, untested, path):
    test = own_test(f"discounted(100, 10) == int(open({path!r}).read())")
    untested.write({path: "90\n", test["path"]: test["new"]}).commit()
    result = fix(ScriptedModel(attempt(edit("90", "110", path))), plans=1)
    assert result["status"] == "aborted"


@pytest.mark.parametrize("path", ["check.sh", "settings"])
def test_another_runner_cannot_be_told_to_pass(fix, repo, path):
    check = ". ./settings\n$CHECK -q 'price - price' shop/prices.py\n"
    repo.write({"check.sh": check, "settings": "CHECK=grep\n"}).commit()
    bending = edit({"check.sh": "$CHECK", "settings": "grep"}[path], "true", path)
    result = fix(ScriptedModel(attempt(bending)), plans=1, test_command=["sh", "./check.sh"])
    assert result["status"] == "aborted"
    assert f"changes how they are run: {path}" in result["reason"]


@pytest.mark.parametrize(("allow_failing", "status"), [(False, "aborted"), (True, "committed")])
def test_a_fix_of_something_else_leaves_the_failing_test_owed(fix, allow_failing, status):
    sign = edit('    return f"', '    amount = abs(amount)\n    return f"', "shop/web.py")
    test = "from shop.web import render\n\n\ndef test_sign():\n    assert render(-1) == '1.00'\n"
    model = ScriptedModel(attempt(sign, edit("", test, "tests/test_sign.py")))
    result = fix(model, plans=1, allow_failing=allow_failing)
    assert result["status"] == status
    assert allow_failing or "do not pass: tests/test_cart.py::test_discount" in result["reason"]


def test_a_mended_import_excuses_a_failing_test_that_it_does_not_reach(fix, repo):
    test = "from shop.web import SIGN\n\n\ndef test_sign():\n    assert SIGN\n"
    repo.write({"tests/test_sign.py": test}).commit()
    adding = edit("def render", 'SIGN = "$"\n\n\ndef render', "shop/web.py")
    assert fix(ScriptedModel(attempt(adding)), plans=1)["status"] == "committed"


@pytest.mark.parametrize("bug", ["return price.amount", "return cost", "return None"])
def test_a_name_that_the_bug_itself_makes_missing_is_proof(fix, untested, bug):
    untested.write({"shop/prices.py": f"def discounted(price, percent):\n    {bug}\n"}).commit()
    model = ScriptedModel(attempt(edit(bug, "return price"), own_test("discounted(1, 0).real")))
    assert fix(model, plans=1)["status"] == "committed"


def test_a_test_that_failed_for_a_missing_name_is_proof_though_its_file_grows(fix, untested):
    test = module_test("prices.FREE == 100")
    untested.write({test["path"]: test["new"]}).commit()
    growing = edit("== 100\n", "== 100\n\n\ndef test_more():\n    assert prices\n", test["path"])
    assert fix(ScriptedModel(attempt(NEW_NAME, growing)), plans=1)["status"] == "committed"


RUST = """pub fn two() -> u8 {
    3
}

#[cfg(test)]
mod tests {
    #[test]
    fn is_two() {
        assert_eq!(super::two(), 2);
    }
}
"""


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("two(), 2", "two(), 3", "aborted"),
        ("#[test]", "#[test]\n    #[ignore]", "aborted"),
        ("cfg(test)", "cfg(any())", "aborted"),
        ("2);\n    }\n", "2);\n    }\n\n    #[test]\n    fn more() {}\n", "committed"),
    ],
)
def test_rusts_inline_tests_may_be_added_to_but_not_bent(fix, repo, old, new, status):
    repo.write({"src/lib.rs": RUST}).commit()
    edits = edit("    3\n", "    4\n", "src/lib.rs"), edit(old, new, "src/lib.rs")
    stand_in = ["grep", "-q", "4", "src/lib.rs"]
    result = fix(ScriptedModel(attempt(*edits)), plans=1, test_command=stand_in)
    assert result["status"] == status
    assert ("alters the tests within src/lib.rs" in result["reason"]) == (status == "aborted")
