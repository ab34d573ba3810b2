"""Compares a run with the reference interpreter."""

from collections import Counter

import stretto
from tests.support import calls
from tests.support.generator import INPUTS
from tests.support.reference import Reference

_COMMITS = ("succeeded", "recovered", "planned", "undone", "undo_failed")


def assert_same_ending(run, path, timeout=120):
    """The same output or failure, the same state, and no step committed twice."""
    expected = Reference(path, INPUTS)
    try:
        output, kind = run.result(timeout), None
    except stretto.RunFailed as failure:
        output, kind = failure.message, failure.kind
    assert kind in (expected.kinds or {None}), (path, kind, output)
    assert kind or output == expected.output, path
    assert run.state() == expected.state, path
    events = [event for event in run.events() if event.type == "step"]
    statuses = Counter((event.step, event.data["status"]) for event in events)
    assert not [what for what, times in statuses.items() if what[1] in _COMMITS and times > 1], path
    return expected, {run.id} | {event.data["child"] for event in events if "child" in event.data}


def assert_agrees(run, path, folder):
    """Without faults there is more to say: each call was made once, and nothing was repaired."""
    expected, runs = assert_same_ending(run, path)
    made = [call for id in runs for call in calls.read(folder, id)]
    assert len({(call.key, call.attempt) for call in made}) == len(made), path
    counted = Counter((call.skill, call.x, call.tag) for call in made)
    assert not expected.certain - counted, path
    assert not counted - expected.certain - expected.possible, path
    assert run.info().repairs == 0, path
