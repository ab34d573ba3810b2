"""A handle on one run."""

import json
from collections.abc import Iterator
from typing import Any

from stretto.compose.reducers import BUILT_IN
from stretto.engine.client.archive import Archive
from stretto.engine.client.views import RunInfo, Status, StepInfo, run_info, step_info
from stretto.engine.client.waiting import LOOK_EVERY, Reading, Vigil
from stretto.engine.errors import RunCancelled, RunFailed, RunNotFound
from stretto.engine.history.records import RunRecord
from stretto.engine.ledger import journal, runs
from stretto.engine.ledger.connection import key
from stretto.engine.ledger.journal import Event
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

    def state(self) -> dict[str, Any]:
        """The state as of the last commit, without the writes of branches that have not joined."""
        header = self._header()
        if not header:
            raise RunNotFound(f"The state of run {self.id} is no longer in Redis.")
        outline = self._services.outline(header)
        values = self._services.values(outline.header.family)
        # A user's reducer is not needed: its value is stored whole.
        state = State(
            self._ledger, values, self.id, [""], accumulating(outline.flow.reducers, BUILT_IN)
        )
        return state.read(state.names())

    def cancel(self) -> bool:
        """Ask the run to stop and undo its work. False if it had already ended."""
        return bool(self._services.act("cancel", run=self.id)["cancelled"])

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
