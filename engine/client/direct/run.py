"""A run, read and changed in Redis."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from stretto.compose.answers import read_answer
from stretto.compose.reducers import BUILT_IN
from stretto.engine.archive.archive import Archive
from stretto.engine.archive.inspection import Inspection
from stretto.engine.archive.shape import Shape
from stretto.engine.client import answering, deployments, signalling
from stretto.engine.client.direct import deleting
from stretto.engine.client.direct.logs import LogReader
from stretto.engine.client.forks import RunLister, forks_of
from stretto.engine.client.handle import RunHandle
from stretto.engine.client.logs import LogLine
from stretto.engine.client.run import DeleteResult
from stretto.engine.client.views import (
    EventToken,
    Person,
    Question,
    RunInfo,
    Status,
    StepInfo,
    lost_run,
    no_such_run,
    run_info,
    step_info,
)
from stretto.engine.client.waiting import LOOK_EVERY, WAITING_PATIENCE, EventCursor, RunWait
from stretto.engine.client.wire import TOKEN_LIFETIME
from stretto.engine.errors import InvalidSettings, RunCancelled, RunFailed, Unreachable
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.replay.amends import retry_undo
from stretto.engine.interpreter.replay.erased import unless_erased
from stretto.engine.interpreter.replay.fork import fork
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.interpreter.replay.retry import retry
from stretto.engine.interpreter.replay.state import state_after
from stretto.engine.interpreter.state import State, accumulating
from stretto.engine.ledger.asynchronous import AsyncLedger
from stretto.engine.ledger.events import attempts, visible
from stretto.engine.ledger.records import Header, Stale
from stretto.engine.ledger.reports import PAGE, Event, RunRecord, RunStream, StepRecord, StreamEntry
from stretto.engine.ledger.runs import error_of, past_not_kept
from stretto.engine.runtime.services import Services
from stretto.skills.options import Duration
from stretto.skills.values import decode, exported

_SAMPLE = 200

#: A first, short wait for a run that this client has submitted, and so is likely in Redis.
_FIRST_WAIT = 0.05


class DirectRun(RunHandle):
    def __init__(
        self,
        services: Services,
        archive: Archive,
        id: str,
        family: str | None = None,
        named: deleting.Named | None = None,
        lister: RunLister | None = None,
    ) -> None:
        """Only with a `lister`, which finds its forks, can it be deleted."""
        self._lister = lister
        self.id = id
        self._named = named
        self._services = services
        self._ledger = services.ledger
        self._archive = archive
        self._events, self._done = RunStream(id, "events"), RunStream(id, "done")
        self._family = family
        self._amendments: dict[str, Any] = {}
        self._inspected: Past | None = None
        self._outline: Outline | None = None

    @property
    def scheduled_at(self) -> str | None:
        header = self._ledger.runs.header(self.id)
        return Header.parse(header).scheduled_at if header else None

    def info(self) -> RunInfo:
        return self.info_given(self._ledger.workers.served_pools)

    def info_given(self, served: Callable[[], set[str]]) -> RunInfo:
        """`served` gives the pools that have workers, which a list asks only once."""
        if not (found := self._ledger.runs.inspect(self.id, _SAMPLE)):
            return run_info(self._archived())
        run, strands = found
        return run_info(run.record(), strands, served() if strands else ())

    def result(self, timeout: Duration | None = None) -> Any:
        waiting = RunWait(self.info, timeout)
        seconds = min(_FIRST_WAIT, waiting.span()) if self._family else 0
        if (entries := self._end_within(seconds)) is not None:
            return self._output(entries)
        while not (entries := self._read(self._done, "0", waiting.span())):
            if waiting.look():
                return self._output(self._read(self._done, "0"))
        return self._output(entries)

    def events(self, after: str | None = None, *, follow: bool = True) -> Iterator[Event]:
        cursor = EventCursor(self.info, after, follow)
        while not cursor.over:
            entries = self._read(self._events, cursor.after, cursor.span)
            if not entries:
                cursor.pause()
            yield from cursor.take(entries)

    def event_token(self, lifetime: Duration = TOKEN_LIFETIME) -> EventToken:
        raise InvalidSettings(
            "An event token stands for an API key, and this client uses Redis. Make the client "
            "with the URL of `stretto serve` and a key."
        )

    def steps(self) -> list[StepInfo]:
        if self.has_past():
            records = list(attempts(self.id, visible(self._ledger.journal.entries(self.id))))
        else:
            records = self._archive.steps(self._archived()["id"])
        return [step_info(record) for record in records]

    def logs(self, step: str | None = None, *, after: int = 0) -> list[LogLine]:
        return list(self.log_reader.of_step(None if step is None else str(step), after))

    @property
    def log_reader(self) -> LogReader:
        return LogReader(self._ledger, self.id)

    def state(self, at: str | None = None) -> dict[str, Any]:
        if at is not None:
            return dict(exported(state_after(self.past(), str(at))))
        outline = self.past().outline
        values = self._ledger.values(outline.header.family)
        # A user's reducer is not needed: its value is stored whole.
        state = State(
            self._ledger, values, self.id, [""], accumulating(outline.flow.reducers, BUILT_IN)
        )
        try:
            return dict(exported(state.read(state.names())))
        except Stale:
            raise Unreachable(f"Run {self.id} changed as its state was read. Ask again.") from None

    def cancel(self) -> bool:
        return self._ledger.runs.cancel(self.id)

    def delete(self) -> DeleteResult:
        assert self._lister is not None
        deleted = deleting.delete(self._services, self._archive, self.id, self._dangling_key)
        return DeleteResult(deleted, forks_of(self.id, self._lister))

    def questions(self) -> list[Question]:
        return answering.open_questions(self._ledger, self.id)

    def retry(self, *, tolerated: bool = False) -> Self:
        return self._restart(partial(retry, tolerated=tolerated))

    def retry_undo(self) -> Self:
        return self._restart(retry_undo)

    def dismiss(self) -> Self:
        return self._restart(partial(retry_undo, dismiss=True))

    def checkpoints(self, at: str) -> list[Checkpoint]:
        from stretto.engine.graphs.history import checkpoints

        past = self.past()
        entries, place = past.find(str(at), ended=False)
        task = past.task_id(entries[place].path)
        thread = self._ledger.threads.of_task(task)
        return checkpoints(thread, task) if thread else []

    def has_past(self) -> bool:
        """False if the first release archived it, which kept only its result and steps."""
        return self._ledger.runs.header(self.id) is not None

    def header(self) -> Header:
        return self.past().outline.header

    def shape(self) -> Shape | None:
        return Shape.of(self._services.outlines, self._archive, self.id)

    def inspect(self, path: str) -> Inspection:
        """All that are made through this handle share one reading of the journal."""
        self._inspected = self._inspected or self.past()
        return Inspection(self._inspected, path)

    def inputs(self) -> dict[str, Any]:
        values = self.past().values
        return {
            name: values.load(ref) for name, ref in self._ledger.journal.inputs(self.id).items()
        }

    def relative(self, id: str) -> "DirectRun":
        """A run of the same tenant that it names, such as its child."""
        return DirectRun(self._services, self._archive, id, lister=self._lister)

    def archived_steps(self, after: int, limit: int) -> list[StepRecord]:
        return self._archive.steps(self.id, after=after, limit=limit)

    def amend(self, **changes: Any) -> None:
        """Have these fields of its header differ in a retry or a fork made through this handle."""
        self._amendments = changes

    def answer_as(self, by: Person | None, value: Any, question: str | None) -> bool:
        return answering.answer(self._ledger, self.past().outline, value, question, by)

    def answer_typed(self, by: Person | None, text: str, question: str | None) -> bool:
        found = answering.find_open(self._ledger, self.id, question)
        if not found and question is not None:
            found = answering.find_unasked(self._ledger, self.past().outline, question)
        choices, schema = (found.choices, found.schema) if found else (None, None)
        return self.answer_as(by, read_answer(text, choices, schema), question)

    def _signal(self, name: str, value: Any, key: str | None) -> bool:
        if self._outline is None and (past := Past.of(self._services.outlines, self.id)):
            self._outline = past.outline
        return self._outline is not None and signalling.send(
            self._ledger, self._outline, name, value, key
        )

    def _restart(self, how: Callable[[Past], None]) -> Self:
        with unless_erased(past := self.past(), self.id):
            how(past)
        return self

    def _fork(self, at: str, state: dict[str, Any], checkpoint: str | None) -> "DirectRun":
        id = fork(self.past(), at, state, checkpoint)
        return DirectRun(self._services, self._archive, id, family=id, lister=self._lister)

    def input_schemas(self) -> Mapping[str, Any] | None:
        return deployments.input_schemas(self.past().outline.flow)

    async def result_async(self, timeout: Duration | None) -> Any:
        waiting = RunWait(self.info, timeout)
        if (entries := await asyncio.to_thread(self._end_within, 0)) is not None:
            return await asyncio.to_thread(self._output, entries)
        # A client per wait, because a connection belongs to one event loop.
        async with aclosing(self._ledger.connect_async()) as client:
            while not (entries := await self._read_async(client, self._done, "0", waiting.span())):
                if await asyncio.to_thread(waiting.look):
                    entries = await self._read_async(client, self._done, "0", 0)
                    break
        return await asyncio.to_thread(self._output, entries)

    async def events_async(self, after: str | None, follow: bool) -> AsyncGenerator[Event, None]:
        cursor = EventCursor(self.info, after, follow)
        async with aclosing(self._ledger.connect_async()) as client:
            while not cursor.over:
                entries = await self._read_async(client, self._events, cursor.after, cursor.span)
                if not entries:
                    await asyncio.to_thread(cursor.pause)
                for event in cursor.take(entries):
                    yield event

    async def _read_async(
        self, client: AsyncLedger, stream: RunStream, after: str, seconds: float
    ) -> list[StreamEntry]:
        try:
            if not seconds:  # Only this reads a snapshot.
                return await client.page(stream, after, PAGE)
            return (await client.wait({stream: after}, PAGE, seconds)).get(stream, [])
        except Unreachable:
            # The synchronous client knows how to sit through an outage.
            return await asyncio.to_thread(self._read, stream, after, seconds)

    def past(self) -> Past:
        if past := Past.of(self._services.outlines, self.id):
            if not self._amendments:
                return past
            header = replace(past.outline.header, **self._amendments)
            return replace(past, outline=self._services.outlines.of(header.dump()))
        self._archived()
        raise past_not_kept(self.id)

    def _end_within(self, seconds: float) -> list[StreamEntry] | None:
        """Its end, no entry if it has left Redis, or None if it must be waited for."""
        with suppress(Unreachable):  # The wait that follows sits through an outage.
            entries = self._read(self._done, "0", seconds)
            if entries or not self._ledger.runs.is_in_redis(self.id):
                return entries
        return None

    def _read(self, stream: RunStream, after: str, seconds: float = 0) -> list[StreamEntry]:
        patience = None if seconds < LOOK_EVERY else WAITING_PATIENCE
        return self._ledger.journal.page(stream, after, seconds, patience)

    def _archived(self) -> RunRecord:
        if record := self._archive.run(self.id):
            return record
        raise lost_run(self.id, *named) if (named := self._dangling_key()) else no_such_run(self.id)

    def _dangling_key(self) -> deleting.Named | None:
        """The key that it was asked for by, if that still names it though it is not found."""
        is_named = self._named and self._ledger.runs.with_key(*self._named) == self.id
        return self._named if is_named else None

    def _output(self, entries: list[StreamEntry]) -> Any:
        return self.present(self._stored_output(entries))

    def _stored_output(self, entries: list[StreamEntry]) -> Any:
        """From the entry of the `done` stream or, without one, from history."""
        if entries:
            status, ref, failure = (entries[0][1][name] for name in ("status", "result", "failure"))
            error = error_of(failure)
        else:
            record = self._archived()
            status, ref, error = record["status"], record["output"] or "", record["error"]
        if error:
            raise RunFailed(**error)
        if status == Status.CANCELLED:
            raise RunCancelled(f"Run {self.id} was cancelled.")
        # A child's large output is in its family's snapshot, if that was taken first.
        if not (ref := ref or self.past().run.result or "null").startswith("@"):
            return decode(ref)
        family = self._family or self.header().family
        return self._ledger.values(family).load(ref)
