"""The model looks around, plans and slips, and none of that costs it an attempt."""

import re

import pytest

from stretto.skills.code.agent import workflow
from stretto.testing import ScriptedModel
from tests.support.fixing import MEND, MENDING, QUICK, call, edit, finish

pytestmark = pytest.mark.heavy

DONE = [MENDING, finish()]


@pytest.fixture
def at_no_cost(fix):
    """Runs a script, which must be committed at its first attempt, and gives the last prompt."""

    def run(*replies, **inputs):
        model = ScriptedModel(*replies)
        result = fix(model, test_command=QUICK, **inputs)
        assert (result["status"], result["plans"], result["rejections"]) == ("committed", 1, 0)
        return model.prompts[-1]

    return run


def test_look_ups_cost_no_plans_and_it_is_told_what_is_left(at_no_cost):
    lookups = [
        call("open_file", path="shop/web.py", repo="/"),
        call("code_search", query="render an amount"),
        call("symbol_search", name="total"),
        call("graph_neighbors", symbol="discounted"),
        call("change_impact", targets=["discounted"]),
        call("git_log"),
        call("git_blame", path="shop/cart.py"),
        call("run_tests"),
    ]
    flow = workflow({"usd": 1, "tokens": 10**6})
    told = at_no_cost(*lookups, DONE, plans=1, context_budget=100, flow=flow)
    assert "{amount:.2f}" in told and "Error: " not in told
    left = re.findall(r"\[Left: (\d+) calls, ([\d,]+) tokens, \$([\d.]+)\]", told)
    calls, tokens, usd = (
        [float(one.replace(",", "")) for one in each] for each in zip(*left, strict=True)
    )
    assert calls == [*range(100, 91, -1)]
    assert tokens[0] == 10**6 > tokens[1] > tokens[-1] and usd[0] == 1 > usd[1] > usd[-1]


def test_any_part_of_a_long_file_can_be_read_as_often_as_it_likes(at_no_cost, repo):
    lines = [f"value_{n} = '{'x' * 40} {n}'" for n in range(1, 1601)]
    repo.write({"long.txt": "\n".join(lines) + "\n"}).commit()
    ranges = [call("open_file", path="long.txt", start_line=n) for n in range(100, 1000, 60)]
    last = call("open_file", path="long.txt", start_line=1590, end_line=2000)

    told = at_no_cost(call("open_file", path="long.txt"), last, DONE, branch="a")
    end = int(re.search(r"lines 1 to (\d+) of 1600", told)[1])
    assert f"{lines[end - 1]}\n```\nFor more, give start_line {end + 1}." in told
    assert "lines 1590 to 1600 of 1600:\n```\n" + "\n".join(lines[1589:]) + "\n```\n[" in told

    told = at_no_cost(*ranges, *ranges, last, DONE, branch="b")
    assert lines[-1] in told and len(told) < 300_000 and "approach" not in told


def test_wrong_names_of_tools_and_arguments_are_repaired(at_no_cost, repo):
    asked = {"file_path": f"{repo.root}/shop/prices.py", "old_str": MEND["old"]}

    def applying(prompt):
        return [call("apply_patch", patch=re.search(r'"patch": "(\w+)"', prompt)[1]), finish()]

    told = at_no_cost(
        call("open_file", file="web.py", startLine="2"),
        call("read_file", path="shop/cart.py"),
        call("propose_patch", edits=asked | {"new_str": MEND["new"]}),
        applying,
    )
    assert "shop/web.py, lines 2 to 2 of 2" in told and "Error: " not in told


def test_many_slips_in_one_attempt_are_forgiven(at_no_cost):
    stale = call("edit_file", **edit("return price + price * rate", "return 0"))
    broken = call("edit_file", **edit("price + price", "price - (price"))
    slips = [stale, "word " * 5000, broken, "I will look at it now.", call("git_commit")]
    replies = [
        one for n, slip in enumerate(slips * 2, 1) for one in (slip, call("git_log", limit=n))
    ]
    told = at_no_cost(*replies, DONE)
    assert "\n    return price + price * percent / 100\n" in told.partition("Error: ")[2]
    assert "was cut off" in told and "not valid syntax" in told and "No file has changed" in told
    assert "approach" not in told


def test_a_plan_may_be_a_dag_with_conditions_and_criteria(at_no_cost):
    dag = [
        {"id": "before", "skill": "run_tests", "as": "old"},
        {"id": "mend", "skill": "edit_file", "with": MEND, "needs": "before", "when": "!old.ok"},
        {"id": "after", "skill": "run_tests", "needs": "mend", "as": "new"},
        {"id": "undo", "skill": "git_reset", "needs": "after", "when": "!new.ok"},
    ]
    told = at_no_cost(call("run_plan", steps=[{"dag": dag}], criteria=["new.ok"]), finish())
    assert re.findall(r"### (run_tests|edit_file|git_reset)", told) == [
        *("run_tests", "edit_file", "run_tests")
    ]
    assert "meets its criteria" in told


def test_a_plain_answer_after_a_change_ends_the_attempt(fix):
    result = fix(ScriptedModel(MENDING, "It added the discount."), test_command=QUICK)
    assert (result["status"], result["plans"]) == ("committed", 1)


def test_what_it_has_when_its_calls_run_out_is_reviewed(fix):
    model = ScriptedModel(MENDING, lambda _: call("git_diff"))
    result = fix(model, test_command=QUICK, thresholds={"calls": 2})
    assert result["status"] == "committed" and len(model.prompts) == 3
    assert model.prompts[-1].endswith("[No call is left. Call finish now.]")


@pytest.mark.parametrize("reply", [call("git_log"), call("no_such_tool"), "Hm."])
def test_a_model_that_gets_nowhere_is_stopped(fix, reply):
    result = fix(model := ScriptedModel(lambda _: reply), test_command=QUICK)
    assert result["status"] == "aborted" and "The agent gave up" in result["reason"]
    assert len(model.prompts) < 25
