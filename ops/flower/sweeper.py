"""Ends the tasks that no worker will: above all, those of steps that are cancelled as they wait.

The ledger drops such a step by itself, so Flower would show it as going for ever.
"""

import ast
import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from celery import states
from celery.utils.time import utcoffset

from stretto.compose.chunks import chunked
from stretto.compose.errors import StrettoError
from stretto.engine.canvas.app import App
from stretto.engine.failure import CANCELLED
from stretto.engine.interpreter.positions import strand_of, within
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.records import parse, task_id
from stretto.workers.flower import ENDS, EventBuffer, ending, kind_in, task_event

log = logging.getLogger(__name__)

#: Seconds between sweeps, unless that is less than 20 times what the last one took.
_EVERY = 1
_AT_ONCE = 1000
_GOING = ("running", "waiting", "retrying", "lost")


class OpenTask(NamedTuple):
    run: str
    path: str
    hostname: str


class Sweeper:
    def __init__(self, ledger: Ledger, app: App) -> None:
        self._ledger = ledger
        self._events = EventBuffer(app)
        #: Those whose steps were over at the last sweep, and those that have been dealt with.
        self._over: set[OpenTask] = set()
        self._swept: set[OpenTask] = set()

    async def serve(self, state: Any) -> None:
        """`state` is Flower's, which only its own loop may touch."""
        while True:
            began = time.monotonic()
            going = [one for one in state.tasks.values() if one.state not in states.READY_STATES]
            try:
                await asyncio.to_thread(self._sweep, going)
            except StrettoError as error:
                log.debug("flower.unswept: %s", error)
            await asyncio.sleep(max(_EVERY, 20 * (time.monotonic() - began)))

    def _sweep(self, going: Sequence[Any]) -> None:
        tasks = [found for found in map(_as_step, going) if found]
        over = {task for page in chunked(tasks, _AT_ONCE) for task in self._over_among(page)}
        # Only at the second look, since a worker's own report may be on its way.
        by_run: defaultdict[str, dict[str, OpenTask]] = defaultdict(dict)
        for task in over & self._over - self._swept:
            by_run[task.run][task.path] = task
        for run, by_path in by_run.items():
            self._end(run, by_path)
        self._over, self._swept = over, over & self._over

    def _over_among(self, tasks: Sequence[OpenTask]) -> Iterator[OpenTask]:
        # A step that a workflow function awaits alone is in the run's own strand.
        asked = [(task.run, strand) for task in tasks for strand in (strand_of(task.path), "")]
        found = iter(self._ledger.strands.positions(asked))
        for task, own, root in zip(tasks, found, found, strict=True):
            if not any(at and within(at, task.path) for at in (own, root)):
                yield task

    def _end(self, run: str, tasks: dict[str, OpenTask]) -> None:
        """As the latest event of each has it. One that reported no end was cancelled."""
        for _, fields in takewhile(lambda _: tasks, self._ledger.journal.backwards(run)):
            status = fields["status"]
            if fields["type"] != "step" or status not in (*ENDS, *_GOING, "planned"):
                continue
            if task := tasks.pop(fields["step"], None):
                error = CANCELLED if status in _GOING else kind_in(status, parse(fields["data"]))
                where = {"hostname": task.hostname, "utcoffset": utcoffset()}
                self._events.add(task_event(**ending(error), uuid=task_id(run, task.path), **where))


def _as_step(task: Any) -> OpenTask | None:
    """None for a task that is no step's."""
    try:
        run, path = ast.literal_eval(task.args)
    except (ValueError, SyntaxError, TypeError):
        return None
    is_step = isinstance(run, str) and isinstance(path, str) and task.uuid == task_id(run, path)
    return OpenTask(run, path, task.worker.hostname) if is_step else None
