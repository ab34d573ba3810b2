"""A paid skill whose every start gives another result, and notes what it was given.

So its notes show, without the engine's word, whether a step had two results, and what a run cost.
"""

import time
from uuid import uuid4

from stretto import Context, skill
from tests.support.calls import record

PRICE = 0.01
#: A budget that lost workers will not use up.
AMPLE = {"usd": 1}


@skill(estimate={"usd": PRICE})
def stamp(ctx: Context, name: str, after: str = "") -> str:
    made = f"{name}:{uuid4().hex}"
    record(ctx, "stamp", name=name, after=after, made=made)
    time.sleep(0.02)  # Long enough for a fault to hit it now and then.
    return made


def stamping(name, after="", **keys):
    """A file's step, which writes under its name."""
    return {"id": name, "skill": "stamp", "with": {"name": name, "after": after}, "as": name} | keys


def starts(user, run, name):
    return [call for call in user.cluster.calls(run, "stamp") if call.name == name]


def assert_follows(user, run, made, after):
    """`made` came from a start of its step in this run, and every such start was given `after`."""
    calls = starts(user, run, made.partition(":")[0])
    assert made in [call.made for call in calls], (made, calls)
    assert {call.after for call in calls} == {after}, (after, calls)
