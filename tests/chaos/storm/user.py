"""One user's dealings with Stretto. What they were told is kept, for the audit at the end."""

import random
import time
from typing import NamedTuple

import stretto
from stretto.engine.archive.history.errors import HistoryError
from tests.support.agreement import committed_twice

#: Seconds after which a run counts as hung.
DEADLINE = 120
#: Tenants of one priority take turns, so a spare message of one can stand in for a lost one of
#: another. The tenant that is alone at its priority depends on repairs.
_TENANTS = [{"tenant": "a"}, {"tenant": "b"}, {"tenant": "c"}, {"tenant": "urgent", "priority": 1}]


class Receipt(NamedTuple):
    """For a run that was accepted, and was seen to end."""

    kind: str
    info: stretto.RunInfo
    #: Its `tokens` and `usd`, if it has such limits.
    limits: dict
    #: How many of its steps lost their worker.
    restarts: int


class StormUser:
    def __init__(self, cluster, kind, key):
        self.cluster, self.client = cluster, cluster.client
        self.kind, self.key = kind, key
        self.random = random.Random(key)
        #: The limits of each run that was accepted.
        self.runs = {}
        #: How many requests failed in an outage. Such a request may have been carried out.
        self.outages = 0

    def insist(self, request, *args, **options):
        """Repeat a request through outages."""
        deadline = time.monotonic() + DEADLINE
        while True:
            try:
                return request(*args, **options)
            except (stretto.Unreachable, HistoryError) as error:
                self.outages += 1
                if time.monotonic() > deadline:
                    raise TimeoutError(f"An outage did not end: {error}") from error
                time.sleep(0.2)

    def wait_until(self, condition, what):
        deadline = time.monotonic() + DEADLINE
        while not (seen := self.insist(condition)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Waited {DEADLINE} s for {what}.")
            time.sleep(0.25)
        return seen

    def submit(self, workflow, inputs=None, *, budget=None, **options):
        """`budget` has the limits that the audit holds the run to."""
        key = f"{self.key}-{len(self.runs)}"
        options |= random.Random(self.key).choice(_TENANTS)
        run = self.insist(self.client.submit, workflow, inputs, key=key, **options)
        return self.adopt(run, budget)

    def adopt(self, run, budget=None):
        self.runs[run] = budget or {}
        return run

    def result(self, run):
        return self.insist(run.result, DEADLINE)

    def outcome(self, run):
        """Its result, or the kind of its failure."""
        try:
            return self.result(run)
        except stretto.RunFailed as failure:
            return failure.kind
        except stretto.RunCancelled:
            return "cancelled"

    def assert_committed_once(self, run):
        assert not (steps := self.insist(committed_twice, run)), steps

    def receipts(self):
        for run, limits in self.runs.items():
            restarts = sum(step.status == "lost" for step in self.insist(run.steps))
            yield Receipt(self.kind, self.insist(run.info), limits, restarts)
