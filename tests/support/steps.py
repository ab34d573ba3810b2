"""Short ways to write steps, and to see how a run failed."""

import pytest

import stretto
from tests.support.waiting import wait_for


def call(skill, **arguments):
    return {"skill": skill, "with": arguments}


def many(count, step, **more):
    return {"each": list(range(count)), "do": step, **more}


def plan(*plans, **more):
    among = ["work", "other", "threaded", "risky", "undo", "scripted_planner"]
    return {"plan": "scripted_planner", "among": among, "with": {"plans": list(plans)}, **more}


def failure(run):
    with pytest.raises(stretto.RunFailed) as caught:
        run.result(60)
    return caught.value


def until(run, status):
    """Wait for the first step event with this status."""
    return next(e for e in run.events() if e.type == "step" and e.data["status"] == status)


def asked(run, count=1):
    """Wait until this many questions are open."""
    wait_for(lambda: len(run.questions()) == count, f"{count} open questions", 60)
    return run.questions()
