"""Keeps the traces of the runs that are being looked at, so that a look reads only what is new."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import islice

from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.views import RunInfo, Status
from stretto.engine.errors import RunNotFound
from stretto.engine.ledger.reports import StepRecord
from stretto.ops.console.run.progress import KEPT
from stretto.ops.console.run.stages import ADDRESS
from stretto.ops.console.run.trace import Trace

_MOST_RUNS = 64
_PAGE = 2000
#: Seconds of reading after which a page is shown with what there is. Its next refresh reads on.
_PATIENCE = 1.5
_REPEATED = re.compile(r".*/(?:each|turn)\[\d+\]|0/(?:@|stage\[).*")


class TraceReader:
    def __init__(self, focus: str, first_trouble: int) -> None:
        self.lock = threading.Lock()
        #: Whether there is more to read.
        self.behind = False
        self._focus = focus
        self._begin(Trace(None, focus, first_trouble))

    def _begin(self, trace: Trace) -> None:
        self.trace = trace
        self._event: str | None = None
        self._record = -1

    def has(self, step: str) -> bool:
        trace = self.trace
        if not trace.is_function:
            return step in trace.steps
        found = ADDRESS.fullmatch(step)
        leads_to = trace.stages.first_step(step) if found and found[3] else step
        return leads_to is not None and trace.stages.surrounds(leads_to)

    def catch_up(self, run: DirectRun, info: RunInfo, has_past: bool) -> None:
        self.trace.shape = self.trace.shape or run.shape()
        deadline = time.monotonic() + _PATIENCE
        read = self._events if has_past else self._records
        while more := self._read(read, run):
            if time.monotonic() > deadline:
                break
        self.behind = more
        self._note_waits(info)
        if info.ended_at and not (has_past or more):
            self.trace.end(info.ended_at.timestamp())

    def _read(self, read: Callable[[DirectRun], int], run: DirectRun) -> bool:
        """Whether there is more."""
        was_known = self.trace.stages.anchor is not None
        more, anchor = read(run) == _PAGE, self.trace.stages.anchor
        if was_known or not anchor or (anchor.branch or 0) < KEPT:
            return more
        # Only now is its branch known, and the steps before it there have been forgotten.
        self._begin(Trace(self.trace.shape, self._focus, self.trace.troubles.first))
        self.trace.stages.anchor = anchor
        return True

    def _note_waits(self, info: RunInfo) -> None:
        trace = self.trace
        trace.idle = info.status is Status.WAITING
        # A child's wait comes with a path in the child.
        calling = any(one.open and one.label.get("kind") == "call" for one in trace.steps.values())
        trace.unserved = {
            one.step for one in info.waiting_for if one.kind == "pool" and not calling
        }

    def _events(self, run: DirectRun) -> int:
        events = list(islice(run.events(self._event, follow=False), _PAGE))
        for event in events:
            self.trace.add(event)
            self._event = event.id
        return len(events)

    def _records(self, run: DirectRun) -> int:
        records = run.archived_steps(self._record, _PAGE)
        for record in records:
            self.trace.add_record(_with_childs_usage(run, record))
            self._record = record["seq"]
        return len(records)


def _with_childs_usage(run: DirectRun, record: StepRecord) -> StepRecord:
    """A `call` step's record has none, and the child's events were not kept."""
    if record["kind"] == "call" and (child := record["detail"].get("run")):
        with suppress(RunNotFound):
            usage = run.relative(child).info().usage
            detail = record["detail"] | {"unpriced": usage.unpriced}
            return record | {"tokens": usage.tokens, "usd": usage.usd, "detail": detail}
    return record


class Traces:
    """For runs that `RunService.find` has admitted the caller to. Its methods block."""

    def __init__(self) -> None:
        self._reading = lru_cache(_MOST_RUNS)(lambda id, has_past, *about: TraceReader(*about))

    @contextmanager
    def read(
        self, run: DirectRun, info: RunInfo, has_past: bool, step: str, first_trouble: int = 0
    ) -> Iterator[TraceReader]:
        """One that has the step, if the run has. No one else changes it meanwhile."""
        repeated = _REPEATED.match(step)
        # A step in an item, a turn or a stage that is not remembered needs a reading of its own.
        for focus in ("", repeated[0]) if repeated else ("",):
            reading = self._reading(run.id, has_past, focus, first_trouble)
            with reading.lock:
                reading.catch_up(run, info, has_past)
                if focus or not repeated or reading.has(step):
                    yield reading
                    return
