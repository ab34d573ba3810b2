"""Hands what a skill logs or prints to its step's log, as well as to wherever it was going.

Only a record or a print asks which step is running, so a silent step pays nothing.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, TextIO

from stretto.engine.calls.call import CLEANUP, GuardedCall
from stretto.engine.calls.step_log import muted, muting
from stretto.skills.current import current
from stretto.workers import logs
from stretto.workers.user_code import UserCode

#: They tell of the worker, and may name its hosts.
_OWN_LOGGERS = ("stretto.engine.", "stretto.workers.", "celery.app.")
#: The attribute of a thread that works for a call, but does not have its `ContextVar`s.
_WORKS_FOR = "_stretto_call"

#: In a process that a skill has forked, which may go on to serve other steps.
_is_fork = False


def install(user_code: UserCode) -> None:
    """In each process that runs steps. A handler would miss the records that do not propagate."""
    logging.Logger.callHandlers = _keeping(logging.Logger.callHandlers, user_code)  # type: ignore[method-assign]
    sys.stdout, sys.stderr = _Tee(sys.stdout, "stdout"), _Tee(sys.stderr, "stderr")
    threading.Thread.start = _adopting(threading.Thread.start, user_code)  # type: ignore[method-assign]
    ThreadPoolExecutor.submit = _lending(ThreadPoolExecutor.submit)  # type: ignore[method-assign]
    os.register_at_fork(after_in_child=_note_fork)


def _note_fork() -> None:
    global _is_fork
    _is_fork = True


def _running_call() -> GuardedCall | None:
    """What outlives its call may be working for another by now, even for another tenant."""
    supply = current.get()
    call = supply().guarded if supply else getattr(threading.current_thread(), _WORKS_FOR, None)
    is_going = call and not call.has_returned and time.monotonic() < call.deadline + CLEANUP
    return call if is_going and not _is_fork else None


def _keeping(call_handlers: Callable[..., None], user_code: UserCode) -> Callable[..., None]:
    @wraps(call_handlers)
    def handle(logger: logging.Logger, record: logging.LogRecord) -> None:
        if muting.is_on or not (call := _running_call()):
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
    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream = stream
        self._name = name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        written = self._stream.write(text)
        if not muting.is_on and (call := _running_call()):
            with muted():
                call.outermost.notices.log.write(call.declared.name, self._name, text)
        return written

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)


def _adopting(start: Callable[..., None], user_code: UserCode) -> Callable[..., None]:
    """Not a thread that a library starts, which is likely to serve every step."""

    @wraps(start)
    def adopt(thread: threading.Thread) -> None:
        starter = sys._getframe(1)
        module, file = starter.f_globals.get("__name__", ""), starter.f_code.co_filename
        if user_code.has(module, file) and (call := _running_call()):
            setattr(thread, _WORKS_FOR, call)
        start(thread)

    return adopt


def _lending(submit: Callable[..., Any]) -> Callable[..., Any]:
    """For each piece of work, since steps may share a pool."""

    @wraps(submit)
    def lend(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **options: Any) -> Any:
        if call := _running_call():
            work = partial(_work_for, call, work)
        return submit(pool, work, *args, **options)

    return lend


def _work_for(call: GuardedCall, work: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    setattr(thread := threading.current_thread(), _WORKS_FOR, call)
    try:
        return work(*args, **options)
    finally:
        setattr(thread, _WORKS_FOR, None)
