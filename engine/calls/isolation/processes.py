"""The processes that a step starts end with it.

If the step is cut off, all of them do. Otherwise one lives on if it has a session of its own, or
for as long as its worker does if the code still holds its handle, as a pool of processes is held.
"""

import logging
import multiprocessing.process
import os
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import wraps
from typing import Any, NoReturn

import psutil

from stretto.engine.calls.attempt import Attempt
from stretto.engine.calls.call import GuardedCall
from stretto.engine.calls.isolation import reaper
from stretto.engine.calls.worker import STOP_LATENCY
from stretto.engine.failure import Failure

log = logging.getLogger(__name__)

#: A worker's handlers of these would, in a fork, stop the worker or keep the fork from ending.
_HANDLED = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGALRM)
#: After so many, a step forgets those that have ended.
_MOST_LISTED = 64


@dataclass(slots=True)
class _Started:
    process: psutil.Process
    #: Gives its `Popen` or `Process`, for as long as the skill's code holds that.
    handle: Callable[[], Any]
    detached: bool

    @property
    def running(self) -> bool:
        return reaper.is_running(self.process) or reaper.has_group(self.process)

    @property
    def kept(self) -> bool:
        # `subprocess` itself holds a running `Popen` that was dropped, to reap it later.
        handle = self.handle()
        return handle is not None and handle not in subprocess._active  # type: ignore[attr-defined]


class _Step:
    __slots__ = ("call", "cancelled", "over", "started")

    def __init__(self, call: GuardedCall) -> None:
        self.call = call
        self.started: dict[int, _Started] = {}
        self.cancelled = False
        self.over = False

    def add(self, pid: int, handle: object, detached: bool = False) -> None:
        if not self.started:
            threading.Thread(target=self._watch, name="processes", daemon=True).start()
        elif len(self.started) % _MOST_LISTED == 0:
            self._forget([one for one in list(self.started.values()) if not one.running])
        with suppress(psutil.Error):
            reference = weakref.ref(handle) if handle else lambda: None
            self.started[pid] = _Started(psutil.Process(pid), reference, detached)
            _reaper.tell(f"+{pid}")

    def end(self, cut_off: bool) -> None:
        started = list(self.started.values())
        running = [one for one in started if one.running]
        if doomed := [one for one in running if cut_off or not (one.detached or one.kept)]:
            where = len(doomed), self.call.step, self.call.run_id
            log.warning("step.processes_ended: %d that step %s of run %s left running", *where)
            reaper.end([one.process for one in doomed])
        # The reaper goes on watching those that the worker's code holds.
        self._forget(
            [one for one in started if one.detached or one in doomed or one not in running]
        )

    def _forget(self, ended: list[_Started]) -> None:
        for one in ended:
            self.started.pop(one.process.pid, None)
            _reaper.tell(f"-{one.process.pid}")

    def _watch(self) -> None:
        """A sync skill is not interrupted by a cancel, and may be waiting for a process."""
        site = self.call.site
        while not self.over:
            time.sleep(STOP_LATENCY)
            if site.worker.is_stopped(site.fence.holder) and not self.over:
                self.cancelled |= any(one.running for one in list(self.started.values()))
                self.end(cut_off=True)


_step: ContextVar[_Step | None] = ContextVar("step", default=None)
_belong = ContextVar("belong", default=True)
#: In a process that runs one step at a time, also for the threads which that step starts.
_only_step: _Step | None = None
_is_fork = False


def supervised(call: GuardedCall, attempt: Callable[[GuardedCall], Attempt]) -> Attempt:
    global _only_step
    _step.set(step := _Step(call))
    _only_step = step if call.worker.activity.child else None
    cut_off = True
    try:
        made = attempt(call)
        cut_off = made.unsure
    finally:
        step.over, _only_step = True, None
        if step.started:
            step.end(cut_off)
    if not step.cancelled:
        return made
    # Whatever it made of their end is no result. The reason for the stop will replace this one.
    failure = Failure("skill_error", "Its processes were ended.")
    return Attempt(failure=failure, unsure=True, report=made.report)


def exit_if_fork(error: BaseException | None) -> None:
    """As a skill's code ends. Only the process that called it may go on into the engine."""
    if _is_fork:
        _exit(error)


def _exit(error: BaseException | None) -> NoReturn:
    code = error.code if isinstance(error, SystemExit) else int(error is not None)
    with suppress(Exception):
        if error and not isinstance(error, SystemExit):
            sys.excepthook(type(error), error, error.__traceback__)
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code if isinstance(code, int) else int(code is not None))


def belong_to_step(they_do: bool) -> None:
    """Say whether the processes and tasks that are started in this context are its step's."""
    _belong.set(they_do)


def belongs_to_step() -> bool:
    return _belong.get()


def _owner() -> _Step | None:
    return _step.get() or _only_step if _belong.get() and not _is_fork else None


def track() -> None:
    """Python tells no one of a new process, so its ways of starting one are wrapped."""
    process = multiprocessing.process.BaseProcess
    subprocess.Popen.__init__ = _tracking_popen(subprocess.Popen.__init__)  # type: ignore[method-assign]
    process.start = _tracking_start(process.start)  # type: ignore[method-assign]
    os.fork = _tracking_fork(os.fork)
    os.system = _system


def _system(command: Any) -> int:
    """`os.system`, through `Popen`. It returns a wait status."""
    code = subprocess.call(command, shell=True, close_fds=False)
    return code << 8 if code >= 0 else -code


def _tracking_popen(init: Callable[..., None]) -> Callable[..., None]:
    @wraps(init)
    def tracked(popen: Any, *args: Any, **options: Any) -> None:
        if not (step := _owner()):
            return init(popen, *args, **options)
        detached = bool(options.get("start_new_session"))
        if not (detached or options.get("preexec_fn")) and options.get("process_group") is None:
            options["process_group"] = 0  # By which its own children are found, once it has gone.
        init(popen, *args, **options)
        return step.add(popen.pid, popen, detached)

    return tracked


def _tracking_start(start: Callable[..., None]) -> Callable[..., None]:
    @wraps(start)
    def tracked(process: Any) -> None:
        start(process)
        if step := _owner():
            step.add(process.pid, process)

    return tracked


def _tracking_fork(fork: Callable[[], int]) -> Callable[[], int]:
    @wraps(fork)
    def tracked() -> int:
        global _is_fork
        step, blocked = _owner(), signal.pthread_sigmask(signal.SIG_BLOCK, _HANDLED)
        try:
            if (pid := fork()) == 0 and not _is_fork:
                _is_fork = True
                _reaper.close()
                for number in _HANDLED:
                    signal.signal(number, signal.SIG_DFL)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        if pid and step:
            step.add(pid, None)
        return pid

    return tracked


class _Reaper:
    """Started with the first process, so that a worker whose skills start none has none."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pipe: int | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def tell(self, line: str) -> None:
        with self._lock, suppress(BrokenPipeError):
            if self._pipe is None:
                reading, self._pipe = os.pipe()
                self._process = copy_context().run(_start_reaper, reading)
                os.close(reading)
            os.write(self._pipe, f"{line}\n".encode())

    def close(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)


def _start_reaper(input: int) -> subprocess.Popen[bytes]:
    """In its own session, it survives a signal to the worker's whole group.

    `os.posix_spawn` cannot give it one in every build of Python, such as conda's.
    """
    belong_to_step(False)
    command = [sys.executable, "-P", reaper.__file__]
    return subprocess.Popen(command, stdin=input, start_new_session=True)


_reaper = _Reaper()
