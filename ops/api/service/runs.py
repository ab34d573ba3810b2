"""Submitting, reading and changing runs."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from itertools import islice
from typing import Any

from stretto.compose.catalog import Deployment
from stretto.compose.loader import Package
from stretto.engine.client import deployments
from stretto.engine.client.bulk import BulkAction, BulkPage, check_narrowed
from stretto.engine.client.direct.bulk import next_page
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.direct.transport import Direct
from stretto.engine.client.forks import forks_of
from stretto.engine.client.handle import RunHandle, as_answer
from stretto.engine.client.logs import LogLine
from stretto.engine.client.order import Moment, Order
from stretto.engine.client.run import DeleteResult
from stretto.engine.client.selection import Selection, cursor_of, place_at, place_of
from stretto.engine.client.transport import is_run_id
from stretto.engine.client.views import Person, RunInfo, Status, StepInfo, ThreadInfo
from stretto.engine.client.wire import RunDocument
from stretto.engine.errors import RunNotFound
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.ops.api.access.caller import Caller, Scope
from stretto.ops.api.service.known_pools import require_known_pools
from stretto.ops.api.service.paging import Page
from stretto.ops.api.service.redaction import error_for, line_for
from stretto.skills.values import exported, tags_of

#: So many characters of a run's ID are enough to show, and to search by.
SHORT_ID = 8


class RunService:
    """Its methods block."""

    def __init__(self, engine: Direct, caller: Caller) -> None:
        self._engine = engine
        self._caller = caller

    def submit(
        self,
        workflow: str | Package,
        inputs: Mapping[str, Any] | None,
        *,
        key: str | None = None,
        tenant: str | None = None,
        permissions: Iterable[str] = (),
        at: Moment | None = None,
        priority: int = 0,
        labels: Mapping[str, Any] = {},
        trace: Mapping[str, str],
    ) -> RunDocument:
        caller, services = self._caller, self._engine.services
        caller.require(Scope.SUBMIT if isinstance(workflow, str) else Scope.SUBMIT_DEFINITIONS)
        owner, granted = caller.acting_as(tenant), caller.grant(permissions)
        # Neither of these can name a file, as text or a plain mapping could.
        source: Deployment | Package = (
            self._deployed(workflow, owner) if isinstance(workflow, str) else workflow
        )
        if isinstance(source, Package) and not caller.is_operator:
            require_known_pools(services, source, inputs or (), owner)
        terms = key, at, priority, caller.allowance, trace
        order = Order(source, inputs, owner, granted, *terms, labels=labels)
        return self._document(self._engine.submit(order))

    def find(self, id: str, tenant: str | None = None, scope: Scope = Scope.READ) -> DirectRun:
        """Another tenant's run is as absent as one that never was."""
        self._caller.require(scope)
        return self._engine.get(id, self._caller.visible(tenant))

    def beginning_with(self, prefix: str) -> list[DirectRun]:
        """Those whose IDs do. It looks through all in Redis, so it is for people's searches."""
        self._caller.require(Scope.READ)
        if len(prefix) < SHORT_ID or not is_run_id(prefix):
            return []
        ids = self._engine.services.ledger.run_index.beginning_with(prefix)
        found = []
        for id in sorted(ids.union(self._engine.archive.ids_beginning(prefix))):
            with suppress(RunNotFound):
                found.append(self.find(id))
        return found

    def get(self, id: str, tenant: str | None = None, *, output: bool = True) -> RunDocument:
        return self._document(self.find(id, tenant), output=output)

    def latest(self, selection: Selection, cursor: str | None, limit: int) -> Page[RunInfo]:
        found = self._engine.runs(self._visible(selection), limit + 1, place_at(cursor))
        items = [replace(one, error=error_for(self._caller, one.error)) for one in found[:limit]]
        return Page(items=items, next=cursor_of(place_of(items[-1])) if found[limit:] else None)

    def bulk(
        self, action: BulkAction, selection: Selection, cursor: str | None, *, dry_run: bool
    ) -> BulkPage:
        self._caller.require(scope_for(action))
        selection, engine = self._visible(check_narrowed(selection)), self._engine
        return next_page(
            engine.services,
            engine.archive,
            action,
            selection,
            cursor,
            dry_run=dry_run,
            prepare=self._take_over,
        )

    def steps(self, id: str) -> list[StepInfo]:
        return [
            replace(step, error=error_for(self._caller, step.error)) if step.error else step
            for step in self.find(id).steps()
        ]

    def logs(self, id: str, step: str | None, after: int, limit: int) -> Page[LogLine]:
        found = list(islice(self.find(id).log_reader.of_step(step, after), limit + 1))
        items = [line_for(self._caller, line) for line in found[:limit]]
        return Page(items=items, next=str(items[-1].number) if len(found) > limit else None)

    def checkpoints(
        self, task_id: str | None, thread: str | None, tenant: str | None
    ) -> list[Checkpoint]:
        self._caller.require(Scope.READ)
        return self._engine.checkpoints(task_id, thread, self._caller.visible(tenant))

    def threads(self, prefix: str, tenant: str | None) -> list[str]:
        self._caller.require(Scope.READ)
        return self._engine.threads(prefix, self._caller.visible(tenant))

    def thread(self, name: str, tenant: str | None) -> ThreadInfo:
        self._caller.require(Scope.READ)
        return self._engine.thread(name, self._caller.visible(tenant))

    def delete_thread(self, name: str, tenant: str | None) -> bool:
        self._caller.require(Scope.SUBMIT)
        return self._engine.delete_thread(name, self._caller.acting_as(tenant))

    def cancel(self, id: str) -> tuple[bool, Status]:
        run = self.find(id, scope=Scope.SUBMIT)
        return run.cancel(), run.status()

    def delete(self, id: str) -> DeleteResult:
        return self.find(id, scope=Scope.ADMIN).delete()

    def forks(self, id: str) -> list[str]:
        return forks_of(id, lambda asked, most: self._engine.runs(self._visible(asked), most))

    def answer(
        self, id: str, value: Any, question: str | None, *, typed: bool = False
    ) -> tuple[bool, Status]:
        run = self.find(id, scope=Scope.ANSWER)
        # By name, so that a person is the same one with a second key.
        by = Person(self._caller.name.strip() or self._caller.id, self._caller.permissions)
        give = run.answer_typed if typed else run.answer_as
        return give(by, value if typed else as_answer(value), question), run.status()

    def signal(self, id: str, name: str, value: Any, key: str | None) -> tuple[bool, Status]:
        run = self.find(id, scope=Scope.ANSWER)
        return run.signal(name, value, key), run.status()

    def retry(self, id: str, *, tolerated: bool = False) -> RunDocument:
        return self._document(self._to_restart(id, Scope.SUBMIT).retry(tolerated=tolerated))

    def retry_undo(self, id: str) -> RunDocument:
        return self._document(self._to_restart(id, Scope.SUBMIT).retry_undo())

    def dismiss(self, id: str) -> RunDocument:
        return self._document(self._to_restart(id, Scope.SUBMIT).dismiss())

    def fork(
        self, id: str, at: str, state: Mapping[str, Any], checkpoint: str | None
    ) -> RunDocument:
        # Whoever sets the state can get round the workflow's own checks, as its author could.
        run = self._to_restart(id, Scope.SUBMIT_DEFINITIONS if state else Scope.SUBMIT)
        return self._document(run.fork(at, state, checkpoint=checkpoint))

    def _to_restart(self, id: str, scope: Scope) -> DirectRun:
        return self._take_over(self.find(id, scope=scope))

    def _take_over(self, run: DirectRun) -> DirectRun:
        """The caller must hold the run's permissions, and pays for what it does from here on."""
        self._caller.grant(run.header().permissions)
        run.amend(allowance=self._caller.allowance)
        return run

    def _deployed(self, reference: str, owner: str) -> Deployment:
        ledger = self._engine.services.ledger
        catalog = ledger.catalog.read()
        seer = self._caller.tenant or deployments.unless_known(reference, catalog, owner)
        return deployments.find(reference, catalog, ledger, seer)

    def _visible(self, selection: Selection) -> Selection:
        self._caller.require(Scope.READ)
        return selection._replace(tenant=self._caller.visible(selection.tenant))

    def _document(self, run: RunHandle, *, output: bool = True) -> RunDocument:
        info, reads = run.info(), self._caller.may(Scope.READ)
        stored = None
        if reads and output and info.status is Status.SUCCEEDED:
            run.present = lambda value: value  # With its tags, which a client may want.
            stored = run.result(0)
        facts = {field.name: getattr(info, field.name) for field in fields(info)}
        facts["error"] = error_for(self._caller, info.error) if reads else None
        questions = run.questions() if reads and info.started_at and not info.status.ended else []
        # Only these can be scheduled, so the others are spared a look at their header.
        facts["scheduled_at"] = run.scheduled_at if info.version or info.parent else None
        types = tags_of(stored)
        return RunDocument(**facts, output=exported(stored), types=types, questions=questions)


def scope_for(action: BulkAction) -> Scope:
    return Scope.ADMIN if action is BulkAction.DELETE else Scope.SUBMIT
