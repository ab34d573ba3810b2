"""Sends what one attempt logs and prints to its run, at a bounded rate."""

import asyncio
import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from stretto.compose.text import storable
from stretto.engine.calls.attempt import CallSite
from stretto.engine.ledger.logs import LOG_PAGE, Logged
from stretto.skills.redaction import Redactor

#: So many lines go as they come, so that they outlive a crash. Of the rest, the newest `LOG_PAGE`
#: go each second, so that a flood costs little, and its end is kept.
FIRST_LINES = 1000
#: The most characters of a message, and of a traceback.
LONGEST_LINE, LONGEST_TRACEBACK = 4000, 8000
#: Seconds for which lines wait: in a flood or an outage, and on the event loop.
_PAUSE, _MOMENT = 1.0, 0.01
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


class _Muting(threading.local):
    is_on = False


muting = _Muting()


@contextmanager
def muted() -> Iterator[None]:
    """While a thread handles a line, what it says meanwhile is not kept: that would not end."""
    before = muting.is_on
    try:
        muting.is_on = True
        yield
    finally:
        muting.is_on = before


class StepLog:
    """Call `record` and `write` while `muted`."""

    def __init__(self, site: CallSite, redactor: Redactor) -> None:
        self._site = site
        self._redactor = redactor
        #: Enough of a text is held to see a secret that reaches across the cut.
        self._held = LONGEST_LINE + redactor.margin + 1
        self._lock, self._sending = threading.Lock(), threading.Lock()
        self._count = self._dropped = 0
        self._first: list[Logged] = []
        self._newest: deque[Logged] = deque(maxlen=LOG_PAGE)
        #: By thread, skill and stream, what has been printed since the last newline.
        self._unfinished: dict[tuple[int, str, str], str] = {}
        self._timer: threading.Timer | None = None
        self._is_riding = False

    def record(self, skill: str, logger: str, level: str, message: str, traceback: str) -> None:
        with self._lock:
            self._add(skill, logger, level, message, traceback)
        self._send_soon()

    def write(self, skill: str, stream: str, text: str) -> None:
        whose = threading.get_ident(), skill, stream
        with self._lock:
            *lines, rest = (self._unfinished.pop(whose, "") + text).split("\n")
            for line in lines:
                self._add(skill, stream, None, _as_shown(line))
            if rest:
                self._unfinished[whose] = rest[rest.rfind("\r", 0, -1) + 1 :][: self._held]
        if lines:
            self._send_soon()

    def close(self) -> None:
        """Before the step's commit, after which the run may take no more."""
        with muted():
            with self._lock:
                unfinished, self._unfinished = self._unfinished, {}
                for (_, skill, stream), line in unfinished.items():
                    self._add(skill, stream, None, _as_shown(line))
            if not self._send(is_last=True):
                self._send_after(_PAUSE)

    def _add(
        self, skill: str, source: str, level: str | None, message: str, trace: str = ""
    ) -> None:
        attempt = self._site.claim.attempt
        line = Logged(time.time(), attempt, skill, source, level, message[: self._held], trace)
        self._count += 1
        self._dropped += len(self._newest) == LOG_PAGE
        (self._first if self._count <= FIRST_LINES else self._newest).append(line)

    def _send_soon(self) -> None:
        if self._timer:
            return
        if self._count > FIRST_LINES:
            self._send_after(_PAUSE)
        elif asyncio._get_running_loop():  # Other skills share it, and must not wait for Redis.
            self._send_after(_MOMENT)
        elif not self._send():
            self._send_after(_PAUSE)

    def _send_after(self, seconds: float) -> None:
        with self._lock:
            if not self._timer:
                self._timer = threading.Timer(seconds, self._on_timer)
                self._timer.daemon = True
                self._timer.start()

    def _on_timer(self) -> None:
        has_sent = self._send()
        self._timer = None
        if self._first or self._newest:
            self._send_after(_MOMENT if has_sent and not self._newest else _PAUSE)

    def _send(self, *, is_last: bool = False) -> bool:
        """False if Redis has not taken them. The first lines then wait, a flood's are dropped."""
        with self._sending:
            while self._first:
                if not self._append(lines := self._first[:LOG_PAGE], is_last):
                    return False
                del self._first[: len(lines)]
            with self._lock:
                lines, dropped = list(self._newest), self._dropped
                self._newest.clear()
                self._dropped = 0
            if lines and not self._append([*self._note(dropped, lines[0]), *lines], is_last):
                with self._lock:
                    self._dropped += dropped + len(lines)
                return False
        return True

    def _note(self, dropped: int, following: Logged) -> list[Logged]:
        message = f"Lines that came too fast to be kept are left out here: {dropped:,}."
        note = following._replace(source="stretto", level="warning", message=message, traceback="")
        return [note] if dropped else []

    def _append(self, lines: list[Logged], is_last: bool) -> bool:
        site, cleaned = self._site, [*map(self._cleaned, lines)]
        logs = site.worker.ledger.logs
        if not self._is_riding and logs.append(site.fence, cleaned):
            return True
        # Once a page waits for the commit, so do the rest, which keeps them in order.
        self._is_riding = is_last and logs.ride(site.fence, cleaned)
        return self._is_riding

    def _cleaned(self, line: Logged) -> Logged:
        hide = self._redactor.hide
        message = hide(line.message, stop=LONGEST_LINE) + "…" * (len(line.message) > LONGEST_LINE)
        return line._replace(
            source=storable(hide(line.source, stop=LONGEST_LINE)),
            message=storable(message),
            traceback=storable(hide(line.traceback)[-LONGEST_TRACEBACK:]),
        )


def _as_shown(line: str) -> str:
    """As a terminal would leave it: a progress bar's last state, and no colour codes."""
    return _COLOUR.sub("", line.rstrip("\r").rpartition("\r")[2])
