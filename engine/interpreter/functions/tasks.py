"""A workflow function's tasks. Each knows the steps that it follows, and how it was cancelled."""

import asyncio
import sys
from collections.abc import Generator
from itertools import chain
from typing import Any, NamedTuple

from stretto.engine.interpreter.functions import frames
from stretto.engine.interpreter.functions.entries import Started


class Block(NamedTuple):
    """The kind of block that code is in. A task's code is also in the one that made the task."""

    #: In an `except` or a `finally`, and in the latter.
    handling: bool
    finalizing: bool


def current_task() -> "WorkflowTask | None":
    loop = asyncio._get_running_loop()
    task = loop and asyncio.current_task(loop)
    return task if isinstance(task, WorkflowTask) else None


class WorkflowTask(asyncio.Task[Any]):
    def __init__(self, coroutine: Any, number: int, block: Block, **options: Any) -> None:
        self.number = number
        self._parent = parent = current_task()
        self.block = block
        if parent and not block.handling:
            parent.go_on()
        #: How many steps it has been refused since the function began to end.
        self.refusals = 0
        #: Whether it was cancelled because its `TaskGroup` or the function is ending.
        self.is_aborted = False
        self._has_gone_on, self._owed = False, 0
        self._unfinished: tuple[Started, ...] = ()
        self._inherited = self._latest = parent.latest() if parent else ()
        self._joined: dict[WorkflowTask, None] = {}
        super().__init__(coroutine, **options)
        self._log_destroy_pending = False

    def __hash__(self) -> int:
        return self.number

    def cancel(self, msg: Any = None) -> bool:
        self.is_aborted, self._has_gone_on, self._owed = _is_aborting(), False, 0
        return super().cancel(msg)

    def abort(self) -> None:
        self.cancel()

    def pass_over_cancel(self) -> None:
        """It goes on as if it had not been cancelled, until `cancel_again`."""
        self._owed = self.cancelling()

    def cancel_again(self) -> None:
        """Unless that cancellation has been delivered or taken back since."""
        if 0 < self._owed <= self.cancelling() and not self.done():
            self.uncancel()
            self.abort()

    def refuse(self) -> None:
        """It is given a `CancelledError` in place of a step."""
        self.refusals, self._owed = self.refusals + 1, 0

    def waits_in_finally(self) -> bool:
        return frames.in_finally(frames.awaiting(self.get_coro()))

    def go_on(self) -> None:
        """It does something outside any `except` or `finally`."""
        self._has_gone_on = True

    def is_unwinding(self) -> bool:
        """`cancelling` alone also counts what was swallowed, as Python 3.11's `TaskGroup` does."""
        return self.cancelling() > 0 and not (self._has_gone_on or self.done())

    def is_cleaning_up(self) -> bool:
        return self.is_unwinding() or self.waits_in_finally()

    def helps_clean_up(self) -> bool:
        parent = self._parent if self.block.handling else None
        return parent is not None and (parent.is_cleaning_up() or parent.helps_clean_up())

    def follow(self, step: Started, succeeded: bool) -> None:
        self._latest = (step,) if succeeded else self.latest()
        self._joined, self._unfinished = {}, () if succeeded else (step,)

    def attempted(self) -> tuple[Started, ...]:
        """As `latest`, but it may be a step that failed or was cancelled."""
        latest = self.latest()
        return self._unfinished or latest

    def latest(self) -> tuple[Started, ...]:
        """The step that it awaited last or, after a `gather`, the last step of each task in it."""
        if self._joined:
            self._latest = tuple(chain.from_iterable(task._latest for task in self._joined))
            self._joined, self._unfinished = {}, ()
        return self._latest

    def join_parent(self) -> None:
        self._join(self._parent)

    # A task may have ended long before another turns to its result, in one of these ways.

    def __await__(self) -> Generator[Any, None, Any]:
        result = yield from super().__await__()
        self._join(current_task())
        return result

    def result(self) -> Any:
        result = super().result()
        self._join(current_task())
        return result

    def add_done_callback(self, *args: Any, **options: Any) -> None:
        if self.done():
            self._join(current_task())
        super().add_done_callback(*args, **options)

    def _join(self, other: "WorkflowTask | None") -> None:
        if other and self.latest() is not self._inherited:
            other._joined[self] = None


def _is_aborting() -> bool:
    """Whether the `cancel` that calls this comes from a `TaskGroup` or from `abort`.

    It may have been passed on, by the tasks and `gather`s that are waiting for each other.
    """
    frame = sys._getframe(2)
    while frame.f_code.co_name == "cancel" and frame.f_back:
        frame = frame.f_back
    return (
        frame.f_globals is vars(asyncio.taskgroups) or frame.f_code is WorkflowTask.abort.__code__
    )
