"""Ends an attempt at its timeout, or at the run's time limit if that comes first."""

import _signal  # type: ignore[import-not-found]
import signal
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from stretto.engine.calls import waiting
from stretto.engine.calls.call import CLEANUP_TIME, GuardedCall, timed_out

#: How many seconds a child has to answer the alarm, before the keeper kills it.
KILL_AFTER = 0.3


class Alarm(BaseException):
    """Interrupts a skill. Not an `Exception`, so that the skill does not swallow it."""


def guard(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    site, seconds = call.site, call.options.timeout
    if site.worker.debugging:
        return proceed()
    if site.claim.deadline and not site.freedom:
        seconds = min(seconds, (site.claim.deadline - call.ledger.now()) / 1000)
    call.deadline = time.monotonic() + seconds
    if call.caller:
        call.deadline = min(call.deadline, call.caller.deadline)
    if site.worker.activity.child and threading.current_thread() is threading.main_thread():
        return _under_alarm(call, proceed)
    if call.declared.is_async:
        return proceed()  # Which watches the deadline itself.
    return waiting.on_thread(call, proceed)


def _under_alarm(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    activity, caller = call.worker.activity, call.caller
    try:
        try:
            if caller is None:
                # Each time, as a skill may have set its own. `signal.signal` is far slower.
                _signal.signal(signal.SIGALRM, partial(_ring, call))
                activity.limit(call.deadline + KILL_AFTER, call.site.claim.index)
            _set_alarm(call.deadline)
            result = proceed()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except Alarm:
        if caller and time.monotonic() >= caller.deadline:
            raise
        raise timed_out(call) from None
    finally:
        if caller is None:
            activity.limit(0)
        elif time.monotonic() < caller.deadline:
            _set_alarm(caller.deadline)
    if time.monotonic() >= call.deadline:
        raise timed_out(call)  # The skill swallowed the alarm.
    return result


def _set_alarm(deadline: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, min(max(deadline - time.monotonic(), 1e-4), 1e8))


def _ring(step: GuardedCall, *_: object) -> None:
    if time.monotonic() >= step.deadline:  # It has answered, so it may take the time to clean up.
        step.worker.activity.limit(step.deadline + CLEANUP_TIME + KILL_AFTER, step.site.claim.index)
    raise Alarm
