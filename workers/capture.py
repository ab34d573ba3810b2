"""Hands what a skill logs or prints to its step's log, as well as to wherever it was going.

Only a record or a print asks which step is running, so a silent step pays nothing.
"""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TextIO

from stretto.engine.calls.call import CLEANUP_TIME, GuardedCall
from stretto.engine.calls.carrying import starter
from stretto.engine.calls.step_log import muted, muting
from stretto.skills.current import current
from stretto.workers import logs
from stretto.workers.user_code import UserCode

#: They tell of the worker, and may name its hosts.
_OWN_LOGGERS = ("stretto.engine.", "stretto.workers.", "celery.app.")

#: In a process that a skill has forked, which may go on to serve other steps.
_is_fork = False


def install(user_code: UserCode) -> None:
    """In each process that runs steps. A handler would miss the records that do not propagate."""
    logging.Logger.callHandlers = _keeping(logging.Logger.callHandlers, user_code)  # type: ignore[method-assign]
    sys.stdout = _Tee(sys.stdout, "stdout", user_code)
    sys.stderr = _Tee(sys.stderr, "stderr", user_code)
    os.register_at_fork(after_in_child=_note_fork)


def _note_fork() -> None:
    global _is_fork
    _is_fork = True


def _running_call(user_code: UserCode) -> GuardedCall | None:
    """What outlives its call may be working for another by now, even for another tenant."""
    if _is_fork or not (supply := current.get()):
        return None
    call: GuardedCall = supply().guarded
    # A thread of its own may serve the steps beside it too, as a library's is likely to.
    if (place := starter.get()) and not (user_code.has(*place) and call.worker.serves_one_tenant):
        return None
    return None if call.has_returned or time.monotonic() >= call.deadline + CLEANUP_TIME else call


def _keeping(call_handlers: Callable[..., None], user_code: UserCode) -> Callable[..., None]:
    @wraps(call_handlers)
    def handle(logger: logging.Logger, record: logging.LogRecord) -> None:
        if muting.is_on or not (call := _running_call(user_code)):
            call_handlers(logger, record)
            return
        with muted():  # Or a handler's print of it would be kept too.
            call_handlers(logger, record)  # First, since their filters may take things out of it.
            is_wanted = logs.was_asked_for(record) or user_code.has(record.name, record.pathname)
            if is_wanted and not record.name.startswith(_OWN_LOGGERS):
                _keep(call, record)

    return handle


def _keep(call: GuardedCall, record: logging.LogRecord) -> None:
    traceback = record.exc_text or ""
    try:
        message = record.getMessage()
    except Exception as error:
        message = f"This record cannot be formatted: {type(error).__name__}."
    if record.exc_info and not traceback:
        traceback = logging.Formatter().formatException(record.exc_info)
    log = call.outermost.notices.log
    log.record(call.declared.name, record.name, record.levelname.lower(), message, traceback)


class _Tee:
    def __init__(self, stream: TextIO, name: str, user_code: UserCode) -> None:
        self._user_code = user_code
        self._stream = stream
        self._name = name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        written = self._stream.write(text)
        if not muting.is_on and (call := _running_call(self._user_code)):
            with muted():
                call.outermost.notices.log.write(call.declared.name, self._name, text)
        return written

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)
