"""The one event loop on which a process runs its async skills.

They share it so that they can share clients. A skill that blocks it therefore holds up the others,
and for them that time does not count: neither on the loop's clock, nor towards their timeouts.
"""

import asyncio
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from stretto.engine.calls.isolation.processes import belongs_to_step, exit_if_fork
from stretto.engine.calls.libraries import LIBRARY_FILES

log = logging.getLogger(__name__)

#: In seconds: when the loop counts as blocked, and when that is logged.
_NOTICED, _LOGGED = 0.2, 1.0
#: A coroutine that keeps others waiting for this many seconds on end has failed.
LONGEST_BLOCK = 5.0
ADVICE = "Await that call, move it to asyncio.to_thread, or make the skill a plain function."

_owner: ContextVar["Coroutine | None"] = ContextVar("owner", default=None)


class Coroutine:
    """A coroutine on the loop, seen from another thread."""

    def __init__(self, start: Callable[[], Awaitable[Any]], name: str) -> None:
        self.name = name
        self.future: Future[Any] = Future()
        #: The seconds for which it has blocked the loop, and the line at which it did so for long.
        self.blocking = 0.0
        self.blocked_at = ""
        #: Whether it has kept another waiting for `LONGEST_BLOCK`.
        self.guilty = False
        self._loop = _loop.started()
        self._held_up = self._loop.blocked  # As of the last `delay`.
        self._owns_tasks = belongs_to_step()
        self._task = asyncio.run_coroutine_threadsafe(self._run(start), self._loop.events)

    async def _run(self, start: Callable[[], Awaitable[Any]]) -> None:
        _owner.set(self)
        self._loop.owners[asyncio.current_task()] = self
        self.future.set_running_or_notify_cancel()
        try:
            result = await start()
        except BaseException as error:
            exit_if_fork(error)
            self.future.set_exception(error)
        else:
            exit_if_fork(None)
            self.future.set_result(result)

    def cancel(self) -> None:
        self._task.cancel()
        self._loop.events.call_soon_threadsafe(self._loop.events.call_soon, self._end_if_unbegun)

    def cancel_tasks(self) -> None:
        """Those that it has spawned, and that are still going."""

        def cancel() -> None:
            for task, owner in list(self._loop.owners.items()):
                if owner is self:
                    task.cancel()

        if self._owns_tasks:
            self._loop.events.call_soon_threadsafe(cancel)

    def _end_if_unbegun(self) -> None:
        if not (self.future.running() or self.future.done()):
            self.future.set_exception(asyncio.CancelledError())

    def delay(self) -> float:
        """For how long others have blocked the loop since this was last asked. Ask it often."""
        self._loop.look(self)
        before, self._held_up = self._held_up, self._loop.blocked - self.blocking
        return max(0, self._held_up - before)


def blocked_for() -> float:
    """The seconds since the loop last turned, if it is blocked."""
    return _loop.blocked_now


class _Loop:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        #: Which coroutine each task works for.
        self.owners: WeakKeyDictionary[Any, Coroutine] = WeakKeyDictionary()
        #: The seconds for which it has been blocked: in all, and since it last turned.
        self.blocked = 0.0
        self.blocked_now = 0.0
        self._blocker: Coroutine | None = None
        #: When it was sent a callback that it has not yet run, and when it was last looked at.
        self._asked: float | None = None
        self._looked = 0.0

    def started(self) -> "_Loop":
        with self._lock:
            if self._thread is None:
                self.events = asyncio.new_event_loop()
                # Every call in the process shares it, and the default has a handful of threads.
                self.events.set_default_executor(ThreadPoolExecutor(1024, "skill"))
                self.events.set_task_factory(self._new_task)
                with suppress(AttributeError):  # uvloop's clock cannot be replaced.
                    self.events.time = lambda: time.monotonic() - self.blocked  # type: ignore[method-assign]
                self._thread = threading.Thread(target=self._spin, name="loop", daemon=True)
                self._thread.start()
        return self

    def look(self, waiter: Coroutine) -> None:
        with self._lock:
            now = time.monotonic()
            # No more than that, because a longer gap is a pause of the whole process.
            passed, self._looked = min(now - self._looked, _NOTICED), now
            if self._asked is None:
                self._asked = now
                self.events.call_soon_threadsafe(self._answer)
            elif now - self._asked >= _NOTICED:
                self._blame(passed, waiter)

    def _blame(self, seconds: float, waiter: Coroutine) -> None:
        task = asyncio.current_task(self.events)
        if not (owner := task and self.owners.get(task)):
            return
        if owner is not self._blocker:
            self._blocker, self.blocked_now = owner, 0.0
        self.blocked += seconds
        self.blocked_now += seconds
        owner.blocking += seconds
        if self.blocked_now < _LOGGED:
            return
        stack = traceback.extract_stack(sys._current_frames()[self._thread.ident])  # type: ignore[union-attr, index]
        if not owner.blocked_at:
            own = [one for one in stack if not one.filename.startswith(LIBRARY_FILES)] or stack
            owner.blocked_at = f"{own[-1].filename}:{own[-1].lineno}"
            log.warning("loop.blocked: by '%s', at %s. %s", owner.name, owner.blocked_at, ADVICE)
        # A slow import happens once, and is no fault of the step that meets it.
        importing = any("importlib" in one.filename for one in stack)
        owner.guilty |= self.blocked_now >= LONGEST_BLOCK and waiter is not owner and not importing

    def _answer(self) -> None:
        self._asked, self._blocker, self.blocked_now = None, None, 0.0

    def _new_task(self, loop: Any, coroutine: Any, **options: Any) -> "asyncio.Task[Any]":
        task: asyncio.Task[Any] = asyncio.Task(coroutine, loop=loop, **options)
        if owner := _owner.get():
            self.owners[task] = owner
        return task

    def _spin(self) -> None:
        while True:
            # Raised by a task that some skill spawned. The others need the loop.
            with suppress(SystemExit, KeyboardInterrupt):
                self.events.run_forever()


_loop = _Loop()
os.register_at_fork(after_in_child=_loop.__init__)  # type: ignore[misc]
