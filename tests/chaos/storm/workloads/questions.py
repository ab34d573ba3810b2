"""A question has one answer: the one that its sender was told had counted."""

import time
from contextlib import suppress

from stretto import flow, workflow
from tests.chaos.storm.workloads.stamps import AMPLE, assert_follows, stamp, stamping


@workflow(limits=AMPLE)
async def consult(terms: dict):
    return await stamp.step("act", await flow.ask("Which?", id="which", **terms))


def _ask(user, **terms):
    steps = [{"id": "which", "ask": "Which?", "as": "reply", **terms}, stamping("act", "${reply}")]
    file = {"steps": steps, "output": "${act}", "limits": AMPLE}
    return user.submit(user.random.choice([consult, file]), {"terms": terms}, budget=AMPLE)


def answer_twice(user):
    run = _ask(user)
    if user.random.random() < 0.7:  # Otherwise the answer races the question.
        user.wait_until(run.questions, "the question")
    assert user.insist(run.answer, "first", "which") or user.outages
    assert not user.insist(run.answer, "second", "which")
    assert_follows(user, run, user.result(run), "first")


def answer_at_the_deadline(user):
    run = _ask(user, timeout=0.5, default="nobody")
    user.wait_until(lambda: run.questions() or run.status().ended, "the question")
    time.sleep(user.random.uniform(0, 0.6))
    counted = user.insist(run.answer, "somebody", "which")
    made = user.result(run)
    if not counted and user.outages:  # An earlier try may have counted.
        with suppress(AssertionError):
            return assert_follows(user, run, made, "somebody")
    return assert_follows(user, run, made, "somebody" if counted else "nobody")


def reach_a_quorum(user):
    run = _ask(user, choices=["red", "blue"], quorum=2)
    user.wait_until(run.questions, "the question")
    for person, colour in [("ada", "red"), ("ada", "red"), ("bob", "blue"), ("cy", "blue")]:
        user.insist(run.answer, colour, "which", by=person)
    assert_follows(user, run, user.result(run), "blue")
