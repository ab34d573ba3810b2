"""Runs the survey three times, and tells what happened. Every figure comes from the runs."""

import inspect
import os
import signal
import tempfile
import textwrap
from collections.abc import Callable, Iterable
from contextlib import chdir, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stretto.compose.errors import StrettoError
from stretto.engine.client.client import Client
from stretto.engine.client.operator import OperatorClient
from stretto.engine.client.run import Run
from stretto.engine.client.waiting import PATIENCE
from stretto.engine.ledger.reports import Event
from stretto.engine.runtime.services import Services
from stretto.engine.settings import Settings
from stretto.ops.demo import workflows
from stretto.ops.demo.skills import PAUSE
from stretto.ops.local.redis import private_redis
from stretto.ops.local.workers import local_workers

Say = Callable[[str], None]
#: Shows a run to its end, and passes its events on.
Follow = Callable[[Run], Iterable[Event | None]]


class DemoFailed(StrettoError):
    """The engine did not do what the tour was about to claim."""


def give_tour(say: Say, follow: Follow) -> None:
    with (
        tempfile.TemporaryDirectory(prefix="stretto-demo-") as folder,
        chdir(folder),
        private_redis(Path(folder), allow_fake=True) as server,
    ):
        # Not loaded, so that none of the user's settings apply.
        settings = Settings.model_construct(
            url=server.url, home=Path(folder), skills=[workflows.__name__]
        )
        redis = "a private Redis" if server.durable else "fakeredis, as there is no redis-server"
        say("Which modules of Python's standard library lack the most docstrings?")
        say(f"Celery workers will find out, on {redis}.")
        with (
            local_workers(settings, ["default"], min(4, max(2, os.cpu_count() or 1))) as workers,
            closing(OperatorClient.on(Services.connect(settings, PATIENCE))) as client,
        ):
            tour = _Tour(client, say, follow, workers.pid)
            answer = tour.survey()
            tour.budget()
            tour.kill(answer)
    say(f"\nThe workflows and skills are in {Path(workflows.__file__).parent}")


@dataclass(frozen=True, slots=True)
class _Tour:
    client: Client
    say: Say
    follow: Follow
    #: The session that the tour's own workers are in.
    session: int

    def survey(self) -> dict[str, int]:
        self.say("\n1. A workflow is an async function. Each `.step` runs on a worker.\n")
        self._show(workflows.survey)
        run = self.client.submit(workflows.survey)
        looks = _successes(self._events(run), "look_closer")
        worst = run.result()
        listed = ", ".join(f"{module} ({gaps})" for module, gaps in worst.items())
        self.say(f"\nAfter {looks} closer looks, the answer is {listed}.")
        return worst

    def budget(self) -> None:
        self.say("\n2. The survey on a budget. Each batch pretends to cost a cent.\n")
        self._show(workflows.thrifty_survey)
        run = self.client.submit(workflows.thrifty_survey)
        paid = _successes(self._events(run), "count_gaps")
        info = run.info()
        if not (info.error and info.error["kind"] == "quota"):
            raise DemoFailed("The budget did not stop the survey.")
        self.say(
            f"\nAll batches were started at once, and the budget let {paid} through. "
            f"Spent: ${info.usage.usd:.2f}."
        )

    def kill(self, expected: dict[str, int]) -> None:
        self.say("\n3. The survey again, with its worker killed in the middle of a step.\n")
        PAUSE.touch()
        run = self.client.submit(workflows.survey)
        paused = resumed = group = None
        lost = 0
        for event in self._events(run):
            lost += event.data.get("status") == "lost"
            if event.type == "progress":
                paused, group = event, self._kill_worker_of(int(event.data["message"].split()[-1]))
            elif paused and event.step == paused.step and event.data["status"] == "running":
                resumed = event
        if not (paused and resumed and run.result() == expected):
            raise DemoFailed("The survey did not give the same result after the kill.")
        self.say(
            f"\nWorker {group} and its processes got SIGKILL.\n"
            f"A new one went on {(resumed.time - paused.time).total_seconds():.1f} s later.\n"
            f"Steps repeated: {lost}. Spent: ${run.info().usage.usd:.2f}. The answer is the same."
        )

    def _show(self, workflow: Callable[..., Any]) -> None:
        self.say(textwrap.indent(inspect.getsource(workflow), "    "))

    def _kill_worker_of(self, pid: int) -> int:
        if os.getsid(pid) != self.session:
            raise DemoFailed(f"Process {pid} is not one of the demo's workers.")
        group = os.getpgid(pid)
        os.killpg(group, signal.SIGKILL)
        return group

    def _events(self, run: Run) -> Iterable[Event]:
        return filter(None, self.follow(run))


def _successes(events: Iterable[Event], skill: str) -> int:
    return sum(
        (event.data.get("skill"), event.data.get("status")) == (skill, "succeeded")
        for event in events
    )
