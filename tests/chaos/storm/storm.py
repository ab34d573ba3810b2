"""Keeps many users at work, while faults of processes and of the network follow one another."""

import random
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import stretto
from tests.chaos.storm import faults
from tests.chaos.storm.audit import audit
from tests.chaos.storm.mix import mix
from tests.chaos.storm.scorecard import HUNG, LOST, WRONG, Scorecard
from tests.chaos.storm.testbed import Testbed
from tests.chaos.storm.user import StormUser
from tests.chaos.storm.workloads import schedules

#: How many users are at work at any time.
USERS = 60
#: After so many, there is no more to learn.
_MOST_FINDINGS = 50


class Storm:
    def __init__(self, testbed, turns, seed):
        self._testbed, self._turns, self._seed = testbed, turns, seed
        self._numbers = count()
        self._over = threading.Event()
        self.scorecard = Scorecard()

    def blow(self, runs, progress):
        """Until there have been so many runs, every kind of them, and every kind of fault."""
        with ThreadPoolExecutor(USERS + 3) as threads:
            tasks = [threads.submit(self._use) for _ in range(USERS)]
            tasks += [
                threads.submit(self._try, "schedules", partial(schedules.tick, over=self._over), 0),
                threads.submit(self._disturb, faults.OF_PROCESSES),
                threads.submit(self._disturb, faults.OF_THE_NETWORK),
            ]
            try:
                while not (self._is_enough(runs) or any(t.done() and t.exception() for t in tasks)):
                    time.sleep(0.5)
                    score = self.scorecard
                    progress(
                        f"{len(score.receipts):,} of {runs:,} runs, "
                        f"{score.faults.total():,} faults, {score.findings} findings"
                    )
            finally:
                self._over.set()
            print("The faults are over. Waiting for the last runs, and then for the audit.")
        for task in tasks:
            task.result()

    def _is_enough(self, runs):
        score = self.scorecard
        return score.findings >= _MOST_FINDINGS or (
            len(score.receipts) >= runs
            and score.kinds >= {kind for kind, _ in self._turns}
            and len(score.faults) == len(faults.OF_PROCESSES + faults.OF_THE_NETWORK)
        )

    def _use(self):
        while not self._over.is_set():
            number = next(self._numbers)
            self._try(*self._turns[number % len(self._turns)], number)

    def _try(self, kind, workload, number):
        user = StormUser(self._testbed.cluster, kind, f"{self._seed}-{number}")
        try:
            workload(user)
            for receipt in user.receipts():
                self.scorecard.add(receipt)
        except Exception as error:
            verdict = {stretto.RunNotFound: LOST, TimeoutError: HUNG}.get(type(error), WRONG)
            evidence = f"User {user.key}, with {list(user.runs)}\n{traceback.format_exc()}"
            self.scorecard.find(kind, verdict, evidence)

    def _disturb(self, kinds):
        chance = random.Random(f"{self._seed}-{kinds[0].__name__}")
        # From Redis's own host, which no partition keeps from it.
        with (
            self._testbed.network.on("redis"),
            (self._testbed.folder / "faults.log").open("a") as log,
        ):
            while True:
                for fault in chance.sample(kinds, len(kinds)):
                    if self._over.wait(chance.uniform(0.5, 2.5)):
                        return
                    print(time.strftime("%X"), fault.__name__, file=log, flush=True)
                    with self.scorecard.complaining():
                        fault(self._testbed, chance)
                    self.scorecard.faults[fault.__name__] += 1


def storm(network, folder, seed, runs, progress):
    turns = mix(folder, runs)
    with Testbed(network, folder) as testbed:
        testbed.start()
        weather = Storm(testbed, turns, seed)
        weather.blow(runs, progress)
        scorecard = weather.scorecard
        with scorecard.complaining():
            testbed.assert_recovered()
            assert scorecard.total("repairs") + scorecard.total("restarts"), "No fault hit a run."
        audit(testbed, scorecard)
        return scorecard
