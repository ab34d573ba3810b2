"""`Explorer` in a skill, with a scripted model."""

import json

import pytest

import stretto.testing
from stretto import Context, ToolCall
from stretto.planning import Explorer
from stretto.testing import ScriptedModel
from tests.skills.planning.kit import step

FINISH = ToolCall("finish", {"said": "Done."})
NOTES = step("find_notes", topic="tides") | {"id": "find", "as": "notes"}


def explore(ctx: Context) -> object:
    """It starts anew from what was saved at each turn, as a graph's node would."""
    tools = [one for one in ctx.skills() if one.name in ("find_notes", "say_back", "break_down")]
    explorer, answer = Explorer(ctx, tools, {}), None
    explorer.tell("Explain the tides.")
    while answer is None:
        explorer = Explorer(ctx, tools, {}, json.loads(json.dumps(explorer.save())))
        answer = explorer.turn("Be brief.")
    return answer


def told_after(*replies):
    model = ScriptedModel(*replies, FINISH)
    answer = stretto.testing.run({"steps": step("explore")}, {}, {"explore": explore}, model=model)
    assert answer == FINISH.args
    return model.prompts[-1]


def plan(*steps, **more):
    return ToolCall("run_plan", {"steps": steps, **more})


def say(text, **more):
    return step("say_back", text=text) | more


def test_a_dag_runs_in_the_order_of_its_needs_and_skips_by_its_conditions():
    dag = [
        say("Found: ${notes[0]}", id="some", needs="find", when="size(notes) > 0", **{"as": "a"}),
        say("Found none", id="none", needs="find", when="size(notes) == 0", **{"as": "b"}),
        say("After none", id="later", needs="none", **{"as": "c"}),
        NOTES,
    ]
    told = told_after(plan({"dag": dag}, criteria=["size(notes) == 1"]))
    assert "Found: The moon pulls the sea." in told and "none" not in told
    assert told.endswith("The plan has ended, and meets its criteria.\n[Left: 38 calls]")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (plan(NOTES, criteria=["size(notes) > 1"]), "`size(notes) > 1` is false"),
        (plan(step("break_down"), NOTES), "stopped at break_down"),
        (plan(NOTES, {"if": "notes[5] == ''", "then": say("a")}), "The plan stopped: "),
        (plan(step("wipe_file", path="a")), "was not run"),
        (plan(say("${absent}")), "was not run"),
        (plan(say("a", retries=2)), "only the steps and keys"),
        (plan({"ask": "Why?"}), "only the steps and keys"),
        (ToolCall("run_plan", {"steps": "all"}), "Bad argument"),
    ],
)
def test_a_plan_that_fails_says_why_and_keeps_the_model_from_finishing(call, words):
    told = told_after([call, ToolCall("finish")])
    assert words in told and "Not called" in told


def test_only_failures_in_a_row_are_a_setback():
    broken = ToolCall("break_down")
    assert "different approach" not in told_after(broken, ToolCall("find_notes", {"topic": 7}))
    assert "different approach" in told_after(broken, broken, broken)
