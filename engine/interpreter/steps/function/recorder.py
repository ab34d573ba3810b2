"""Adds to a run's transcript, and keeps an execution of its function level with that."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial

from stretto.engine.failure import CANCELLED, Failure
from stretto.engine.interpreter.functions.entries import (
    RECEIVE,
    Began,
    Ended,
    Gone,
    Received,
    Started,
    Stopped,
    TranscriptEntry,
    dump_entry,
    name_in,
    parse_entry,
)
from stretto.engine.interpreter.functions.execution import Execution
from stretto.engine.interpreter.functions.transcript import checksum_with
from stretto.engine.interpreter.functions.watchdog import Watchdog
from stretto.engine.interpreter.positions import Step
from stretto.engine.interpreter.steps.function.bookmark import Bookmark
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import dump
from stretto.engine.ledger.values import Ref
from stretto.skills.workflows.declared import DeclaredWorkflow
from stretto.skills.workflows.runtime import RunIdentity

#: In a test, a function is replayed after each step until its transcript is this long.
_ALWAYS_REPLAYED = 400


class Recorder:
    def __init__(self, strand: Strand, step: Step) -> None:
        self._strand = strand
        self._step = step
        self.bookmark = Bookmark(*strand.cursor.frames.get(step.path, ()))
        #: What this commit adds, after so many entries with this checksum.
        self._new: list[tuple[str, TranscriptEntry]] = []
        self._stored = self.bookmark.length, self.bookmark.checksum
        self._execution: Execution | None = None
        self._key = strand.outline.id, strand.outline.header.round
        self._is_reusable = True

    def write(self, entry: TranscriptEntry) -> None:
        text, bookmark = dump_entry(entry), self.bookmark
        bookmark.length += 1
        bookmark.checksum = checksum_with(text, bookmark.checksum)
        self._new.append((text, entry))
        if self._execution:
            self._execution.absorb(text, entry)

    def begin(
        self, inputs: Mapping[str, Ref], floor: int = 0, restarts: int = 0, stage: int = 0
    ) -> None:
        now, id = self._strand.ledger.now(), self._strand.outline.id
        self.write(Began(now, dict(inputs), id, secrets.token_hex(16), floor, restarts, stage))

    def end(self, segment: str, result: Ref, failure: Failure | None) -> None:
        now = self._strand.ledger.now()
        if failure and failure.kind == CANCELLED:
            self.write(Gone(segment, now))
        elif failure:
            self.write(Ended(segment, now, None, asdict(failure)))
        elif name_in(segment).startswith(RECEIVE):
            self.write(Received(segment, now, result))
        else:
            self.write(Ended(segment, now, result))

    def stop(self, failure: Failure, *, final: bool = False) -> None:
        self.write(Stopped(self._strand.ledger.now(), asdict(failure), final))
        self.bookmark.stopped = self._strand.commit["untimed"] = True

    def inherit(self) -> bool:
        """Take over the transcript that a retry or a fork was given. False if it has none."""
        strand, bookmark = self._strand, self.bookmark
        started: dict[str, Started] = {}
        for text in strand.ledger.transcripts.read(strand.outline.id, 0):
            bookmark.length += 1
            bookmark.checksum = checksum_with(text, bookmark.checksum)
            match entry := parse_entry(text):
                case Started():
                    started[entry.segment] = entry
                case Ended(segment, _, str(result)) | Received(segment, _, result) if (
                    segment in started
                ):
                    self._report_reuse(started[segment], result)
        strand.commit["events"] = strand.ledger.journal.add_pages(
            strand.fence, strand.commit["events"]
        )
        self._stored = bookmark.length, bookmark.checksum
        return bookmark.length > 0

    def clear(self) -> None:
        """For a restart."""
        self.release(keep=False)
        self.bookmark, self._new = Bookmark(), []

    def replay(self, declared: DeclaredWorkflow) -> Execution:
        """The function, once it has seen all that has happened."""
        if self._execution is None:
            self._execution = self._cached() or self._catch_up(self._fresh(declared))
            for text, entry in self._new:
                self._execution.absorb(text, entry)
        watchdog = Watchdog(self._strand.worker, self._execution)
        self._is_reusable, reusable = False, self._is_reusable
        watchdog.run(partial(self._execution.run, self._strand.values.load))
        self._is_reusable = reusable and not watchdog.has_fired
        return self._execution

    def save(self) -> None:
        self._strand.cursor.frames[self._step.path] = self.bookmark.save()
        if self._new:
            self._strand.commit["transcript"] = [text for text, _ in self._new]

    def release(self, *, keep: bool) -> None:
        execution, self._execution, worker = self._execution, None, self._strand.worker
        if execution is None or not self._is_reusable:  # It may still be running.
            return
        checked = worker.checks_replay and self.bookmark.length < _ALWAYS_REPLAYED
        cache, most = self._strand.outlines.executions, worker.settings.cached_workflows
        for other in (
            cache.keep(self._key, execution, most) if keep and not checked else [execution]
        ):
            self._discard(other)

    def _cached(self) -> Execution | None:
        execution = self._strand.outlines.executions.take(self._key)
        if execution is None:
            return None
        transcript = self._catch_up(execution).transcript
        if (transcript.length, transcript.checksum) == self._stored:
            return execution
        self._discard(execution)  # It saw what was never committed, or is from before a restart.
        return None

    def _fresh(self, declared: DeclaredWorkflow) -> Execution:
        header = self._strand.outline.header
        parent = header.lineage[-1][0] if header.lineage else None
        identity = RunIdentity(
            header.id,
            declared.name,
            header.tenant,
            parent,
            header.scheduled_at,
            dict(header.labels),
        )
        return Execution(declared, identity)

    def _catch_up(self, execution: Execution) -> Execution:
        start, stop = execution.transcript.length, self._stored[0]
        for text in self._strand.ledger.transcripts.read(self._strand.outline.id, start, stop):
            execution.absorb(text, parse_entry(text))
        return execution

    def _discard(self, execution: Execution) -> None:
        if execution.has_tasks:
            Watchdog(self._strand.worker, execution).run(execution.discard)

    def _report_reuse(self, step: Started, result: Ref) -> None:
        skill = name_in(step.segment) if step.kind in ("skill", "graph") else None
        label = {"kind": step.kind, "skill": skill, "id": step.id}
        data = dump({**{name: value for name, value in label.items() if value}, **step.place})
        path = f"{self._step.path}/{step.segment}/0"
        event = ("step", path, 1, "reused", data, "result", result, "into", "")
        self._strand.commit["events"].append(event)
