"""A plan may not read a name that hides a key or an item, just as a workflow may not."""

import pytest

from stretto.testing import run

PLAN = {"plan": "lay_out", "among": "noop"}
FALLBACK = {"fail": "no", "fallback": PLAN}


def each(item="item", do=PLAN):
    return {"each": ["it"], "item": item, "do": do}


def outcome(steps, key, code):
    """What the plan read or, if it was refused, why."""
    seen = []

    def lay_out(error):
        if isinstance(error, dict) and error["kind"] == "bad_plan":
            seen.append(error["message"])
            return []
        return [{"skill": "noop", "with": {"value": f"${{{code}}}"}}]

    def noop(value):
        seen.append(value)

    run({"steps": [{"set": {key: "key"}}, steps]}, skills={"lay_out": lay_out, "noop": noop})
    return seen[-1]


@pytest.mark.parametrize(
    ("steps", "key", "code", "fix"),
    [
        (FALLBACK, "error", "error", "state.error"),
        (each(), "index", "index", "state.index"),
        (PLAN, "run", "run.id", "state.run"),
        (each("run"), "other", "run.id", "item another name"),
        (each("error", FALLBACK), "other", "error", "item another name"),
    ],
)
def test_a_plan_that_reads_a_hidden_name_is_refused(steps, key, code, fix):
    assert fix in str(outcome(steps, key, code))


@pytest.mark.parametrize(
    ("steps", "key", "code", "expected"),
    [
        (PLAN, "error", "error", "key"),
        (PLAN, "index", "index", "key"),
        (PLAN, "run", "state.run", "key"),
        (FALLBACK, "error", "state.error", "key"),
        (FALLBACK, "error", "1", 1),
        (FALLBACK, "other", "error.message", "no"),
        (each(), "index", "[index, state.index]", [0, "key"]),
        (each(), "item", "item", "it"),
        ({"fail": "no", "fallback": each("error")}, "error", "error", "it"),
    ],
)
def test_a_plan_that_is_clear_runs(steps, key, code, expected):
    assert outcome(steps, key, code) == expected
