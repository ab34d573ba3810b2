"""Watches a pool's processes, and kills one whose skill does not stop at its timeout."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from stretto.engine.calls.activity import Activity, BusyChild
from stretto.workers.keeper.duties import Duty

log = logging.getLogger(__name__)

TICK = 0.1


class ChildMonitor(Duty):
    def __init__(self, activity: Activity, on_lost: Callable[[], None]) -> None:
        self._activity = activity
        self._on_lost = on_lost
        #: By holder, the batch item that a child was killed in, until its claims are freed.
        self.overdue: dict[str, int] = {}

    def tick(self) -> float:
        for child in self._activity.children():
            late = 0 < child.deadline < time.monotonic()
            if late and child.holder not in self.overdue and _is_alive(child.pid):
                log.warning("child.killed: process %d did not stop at its timeout", child.pid)
                self.overdue[child.holder] = child.item
                _kill(child)
        return TICK

    def holders(self) -> set[str]:
        """The claim holders among the children that are alive."""
        return {child.holder for child in self._activity.children() if _is_alive(child.pid)}

    def lost(self, holder: str) -> None:
        self.overdue.pop(holder, None)
        self._on_lost()

    def close(self) -> None:
        for child in self._activity.children():
            _kill(child)


def _kill(child: BusyChild) -> None:
    # Only a child that has not been reaped: after that, its ID may be another process's.
    if _is_alive(child.pid):
        with suppress(psutil.Error):
            # With what it has started, which after its death could no longer be found.
            parent = psutil.Process(child.pid)
            for process in [parent, *parent.children(recursive=True)]:
                with suppress(OSError, psutil.Error):
                    if process is parent or os.getsid(process.pid) == os.getsid(0):
                        process.kill()


def _is_alive(pid: int) -> bool:
    try:
        if hasattr(os, "waitid"):  # Not on macOS before Python 3.13.
            return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
        os.kill(pid, 0)
    except OSError:
        return False
    return True
