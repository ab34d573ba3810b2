"""Waits for a skill that runs elsewhere: on the event loop, or on a thread of its own."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from stretto.engine.calls import loop, threads
from stretto.engine.calls.call import CLEANUP_TIME, CutOff, GuardedCall, timed_out
from stretto.engine.calls.worker import STOP_LATENCY
from stretto.engine.failure import CANCELLED

#: A loop that has been blocked for so many seconds may stay so, and its steps must go elsewhere.
_HOPELESS = 30


def on_thread(call: GuardedCall, function: Callable[[], Any]) -> Any:
    """A thread cannot be stopped. At the deadline it is left to finish, and its result dropped."""
    future = threads.submit(function)
    if not threads.wait(future, call.deadline):
        _abandon(call, future)
        raise timed_out(call)
    return future.result()


def on_loop(call: GuardedCall, start: Callable[[], Any]) -> Any:
    coroutine = loop.Coroutine(start, call.declared.name)
    try:
        while not threads.wait(
            coroutine.future, min(call.deadline, time.monotonic() + STOP_LATENCY)
        ):
            _check(call, coroutine)
    except BaseException:
        coroutine.cancel()
        if not threads.wait(coroutine.future, time.monotonic() + CLEANUP_TIME):
            _abandon(call, coroutine.future)
        coroutine.cancel_tasks()  # Only now, since its `finally` blocks may await them.
        _wait_for_inner_calls(call)
        raise
    if coroutine.future.exception():
        _wait_for_inner_calls(call)
    return coroutine.future.result()


def _wait_for_inner_calls(call: GuardedCall) -> None:
    """Their threads outlast an `await`, and an undo or a retry must not overtake them."""
    call.has_failed = True
    for future in call.inner.copy():
        threads.wait(future, call.deadline)


def _check(call: GuardedCall, coroutine: loop.Coroutine) -> None:
    """Raises if it must be cut off."""
    worker = call.worker
    if worker.is_stopped(call.fence.holder):
        raise CutOff("It was cancelled.", CANCELLED)
    if worker.debugging:  # A breakpoint blocks the loop, through no fault of the skill's.
        return
    delay = coroutine.delay()
    if not worker.activity.child:  # There the loop has only this step, whose alarm stands.
        call.deadline += delay
        if delay and loop.blocked_for() > _HOPELESS:
            worker.strays.replace_worker(f"its event loop has been blocked for {_HOPELESS} s", True)
    guilty = coroutine.guilty and not worker.activity.child
    if guilty or time.monotonic() >= call.deadline:
        error = timed_out(call)
        if coroutine.blocked_at:
            blocked = f"It blocked the worker's event loop at {coroutine.blocked_at}. {loop.ADVICE}"
            message = blocked if guilty else f"{error.message} {blocked}"
            error = CutOff(message, error.kind, error.type)
        raise error


def _abandon(call: GuardedCall, future: Future[Any]) -> None:
    worker = call.worker
    if not worker.activity.child:
        call.stray = future
        worker.strays.add(future, call.declared.name, keeps_slot=call.slot is not None)
