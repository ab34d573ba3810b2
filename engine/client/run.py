"""A handle on one run."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self

from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.reducers import BUILT_IN
from stretto.engine.client import answering
from stretto.engine.client.archive import Archive
from stretto.engine.client.submission import as_json
from stretto.engine.client.views import (
    Checkpoint,
    Question,
    RunInfo,
    Status,
    StepInfo,
    run_info,
    step_info,
)
from stretto.engine.client.waiting import LOOK_EVERY, Reading, Vigil
from stretto.engine.errors import RunCancelled, RunFailed, RunNotFound
from stretto.engine.history.records import RunRecord
from stretto.engine.ledger import journal, runs, threads
from stretto.engine.ledger.connection import key
from stretto.engine.ledger.journal import Event
from stretto.engine.ledger.questions import Asking
from stretto.engine.rewind.fork import fork
from stretto.engine.rewind.past import Past
from stretto.engine.rewind.retry import retry
from stretto.engine.rewind.state import state_after
from stretto.engine.services import Services
from stretto.engine.steps.state import State, accumulating
from stretto.skills.options import Duration

#: How many seconds of outage a waiting client sits through.
WAITING_PATIENCE = 30
_SAMPLE = 200


class Run:
    """Get one from `Client.submit` or `Client.get`."""

    def __init__(self, services: Services, archive: Archive, id: str, family: str | None = None):
        self.id = id
        self._services = services
        self._ledger = services.ledger
        self._archive = archive
        self._family = family

    def __repr__(self) -> str:
        return f"<Run {self.id}>"

    def status(self) -> Status:
        return self.info().status

    def info(self) -> RunInfo:
        """The status, with what the run is waiting for, its error and its usage."""
        reply = self._ledger.ask("inspect", run=self.id, most=_SAMPLE)
        if "run" not in reply:
            return run_info(self._archived())
        fields = dict(zip(reply["run"][::2], reply["run"][1::2], strict=True))
        strands = reply["strands"]
        served = runs.served_pools(self._ledger, self._services.settings.lease) if strands else ()
        return run_info(runs.record(self.id, fields), strands, served)

    def result(self, timeout: Duration | None = None) -> Any:
        """Wait for the output. Raises `RunFailed`, `RunCancelled` or `TimeoutError`."""
        vigil = Vigil(self.info, timeout)
        while not (entries := self._read("done", "0", vigil.span())):
            if vigil.look():
                return self._output(self._read("done", "0"))
        return self._output(entries)

    def events(self, after: str | None = None, *, follow: bool = True) -> Iterator[Event]:
        """From the first event, or the one after this ID, until the run ends.

        With `follow=False`, only those that have already happened.
        """
        reading = Reading(self.info, after, follow)
        while not reading.over:
            entries = self._read("events", reading.after, reading.span)
            if not entries:
                reading.pause()
            yield from reading.take(entries)

    def steps(self) -> list[StepInfo]:
        """Every attempt that has ended, in the order they ended."""
        if self._header():
            records = list(journal.steps(self.id, journal.events(self._ledger, self.id)))
        else:
            history = self._archive.open()
            records = history.steps(self._archived()["id"]) if history else []
        return [step_info(record) for record in records]

    def state(self, at: str | None = None) -> dict[str, Any]:
        """The state just after the step with this `id` or path. Raises `StepNotFound`.

        Without one, as of the last commit, and without the writes of branches that have not joined.
        """
        if at is not None:
            return state_after(self._past(), str(at))
        outline = self._past().outline
        values = self._services.values(outline.header.family)
        # A user's reducer is not needed: its value is stored whole.
        state = State(
            self._ledger, values, self.id, [""], accumulating(outline.flow.reducers, BUILT_IN)
        )
        return state.read(state.names())

    def cancel(self) -> bool:
        """Ask the run to stop and undo its work. False if it had already ended."""
        return bool(self._services.act("cancel", run=self.id)["cancelled"])

    def questions(self) -> list[Question]:
        """Those that are open, its children's too, oldest first."""
        return answering.open_questions(self._ledger, self.id)

    def answer(self, value: Any, question: str | Question | None = None) -> bool:
        """Answer a question, which must be named if several are open, or if it is yet to come.

        False if it has had its answer, or has closed. Raises `InvalidAnswer`.
        """
        name = question.step if isinstance(question, Question) else question
        outline = self._past().outline
        return answering.answer(self._services, outline, value, None if name is None else str(name))

    def retry(self) -> Self:
        """Repeat the failed, cancelled and undone steps, and go on. Raises `CannotRewind`."""
        retry(self._past())
        return self

    def fork(
        self, at: str, state: Mapping[str, Any] | None = None, *, checkpoint: str | None = None
    ) -> "Run":
        """Start a new run that goes on after this step, with these state keys set.

        With a `checkpoint` of a graph step, it goes on inside the graph, and `state` updates that.
        """
        if not isinstance(state or {}, Mapping) or not all(isinstance(k, str) for k in state or ()):
            raise InvalidInput([Problem("The state is not a mapping.", "Give each key by name.")])
        id = fork(self._past(), str(at), as_json(state or {}, "state key"), checkpoint)
        return Run(self._services, self._archive, id, family=id)

    def checkpoints(self, at: str) -> list[Checkpoint]:
        """Those of the graph step with this `id` or path, oldest first."""
        from stretto.engine.graphs.history import checkpoints

        past = self._past()
        entries, place = past.find(str(at), ended=False)
        task = past.task_id(entries[place].path)
        thread = threads.of_task(self._ledger, task, None)
        return checkpoints(thread, task) if thread else []

    def _question(self, name: str | None) -> Asking | None:
        """What an answer under this name must fit, as far as that is known."""
        if (found := answering.find_open(self._ledger, self.id, name)) or name is None:
            return found
        return answering.find_written(self._past().outline, name)

    def _past(self) -> Past:
        if past := Past.of(self._services, self.id):
            return past
        self._archived()
        raise RunNotFound(
            f"Run {self.id} has left Redis, and history keeps only its result and steps. "
            "The setting `retention` says how long the rest stays."
        )

    def _header(self) -> str | None:
        header: str | None = self._ledger.do(lambda c: c.hget(key("run", self.id), "header"))
        return header

    def _read(self, stream: str, after: str, seconds: float = 0) -> list[Any]:
        block = round(seconds * 1000) or None
        patience = None if seconds < LOOK_EVERY else WAITING_PATIENCE
        return journal.read(self._ledger, key("run", self.id, stream), after, block, patience)

    def _archived(self) -> RunRecord:
        history = self._archive.open()
        if record := history and history.run(self.id):
            return record
        raise RunNotFound(f"There is no run {self.id}. `stretto runs` lists them.")

    def _output(self, entries: list[Any]) -> Any:
        """From the entry of the `done` stream or, without one, from history."""
        if entries:
            status, ref, failure = (entries[0][1][name] for name in ("status", "result", "failure"))
            error = runs.error_of(failure) if failure else None
        else:
            record = self._archived()
            status, ref, error = record["status"], record["output"] or "null", record["error"]
        if error:
            raise RunFailed(**error)
        if status == Status.CANCELLED:
            raise RunCancelled(f"Run {self.id} was cancelled.")
        if not ref.startswith("@"):
            return json.loads(ref)
        family = self._family or self._services.outline(self._header() or "").header.family
        return self._services.values(family).load(ref)
