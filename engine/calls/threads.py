"""Runs skills where the caller can stop waiting for them: on a helper thread or the event loop."""

import asyncio
import contextvars
import os
import queue
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

#: How many seconds a cancelled coroutine has to clean up.
_CLEANUP = 5


class _Threads:
    """Per process. Daemons, because a skill that never returns must not keep a worker alive."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]]] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    def submit(self, function: Callable[[], Any]) -> Future[Any]:
        """Never queues: a call may be waiting for another that it made."""
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=[inbox], name="skill", daemon=True).start()
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        context = contextvars.copy_context()
        inbox.put((future, lambda: context.run(function)))
        return future

    def _serve(self, inbox: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]]) -> None:
        while True:
            future, function = inbox.get()
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)
            del future, function
            self._idle.append(inbox)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                # Every call in the process shares it, and the default has a handful of threads.
                self._loop.set_default_executor(ThreadPoolExecutor(1024, "skill"))
                threading.Thread(target=_spin, args=[self._loop], name="loop", daemon=True).start()
            return self._loop


def _spin(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        try:
            loop.run_forever()
        except (SystemExit, KeyboardInterrupt):
            continue  # Raised by a task that some skill spawned. The others need the loop.


_threads = _Threads()
os.register_at_fork(after_in_child=_threads.__init__)  # type: ignore[misc]
submit = _threads.submit


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`, but it never waits for a free thread."""
    result: T = await asyncio.wrap_future(submit(partial(function, *args, **kwargs)))
    return result


class Coroutine:
    """A coroutine on the process's one event loop, seen from another thread."""

    def __init__(self, start: Callable[[], Awaitable[Any]]) -> None:
        self.future: Future[Any] = Future()
        self._loop = _threads.loop
        self._task = asyncio.run_coroutine_threadsafe(self._run(start), self._loop)

    async def _run(self, start: Callable[[], Awaitable[Any]]) -> None:
        try:
            self.future.set_result(await start())
        except BaseException as error:
            self.future.set_exception(error)

    def cancel(self, patient: bool) -> None:
        """If `patient`, also wait a little for it to end."""
        self._task.cancel()
        if patient:
            wait(self.future, time.monotonic() + _CLEANUP)


def wait(future: Future[Any], deadline: float) -> bool:
    """Whether it ended in time."""
    try:
        future.exception(min(max(0, deadline - time.monotonic()), threading.TIMEOUT_MAX))
    except TimeoutError:
        return False
    return True
