"""One live copy of a workflow function. It implements `WorkflowRuntime`, and writes nothing."""

import asyncio
import hashlib
import sys
from collections.abc import Callable, Mapping, Sequence
from contextvars import Context
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, NamedTuple, NoReturn, cast

from stretto.compose.bounds import MAX_ITEMS
from stretto.engine.failure import CANCELLED, Failure
from stretto.engine.interpreter.functions import faults
from stretto.engine.interpreter.functions.entries import (
    CLEANUP,
    SLEEP,
    UNDO,
    Ended,
    Gone,
    Received,
    Resumed,
    Started,
    Stopped,
    TranscriptEntry,
    digest_of,
    is_wait,
)
from stretto.engine.interpreter.functions.loop import ReplayLoop
from stretto.engine.interpreter.functions.operations import Diverged, News, Operation, Operations
from stretto.engine.interpreter.functions.stages import OpenStage
from stretto.engine.interpreter.functions.tasks import WorkflowTask, current_task
from stretto.engine.interpreter.functions.timers import Timers
from stretto.engine.interpreter.functions.transcript import Transcript
from stretto.engine.ledger.records import millis
from stretto.engine.ledger.values import Ref
from stretto.skills.errors import WorkflowMisuse
from stretto.skills.workflows.declared import DeclaredWorkflow
from stretto.skills.workflows.runtime import RunIdentity, StepRequest, running

#: How often a task may swallow its last cancellation, before it is left waiting for good.
_MOST_REFUSALS = 100
#: So many more tasks or steps count as progress.
_WIDE = 1000
#: What the timer of `asyncio.sleep` calls.
_END_OF_SLEEP = vars(asyncio.futures)["_set_result_unless_cancelled"]


@dataclass(frozen=True, slots=True)
class Conclusion:
    """How the function has ended. Without an `error` or a `restart`, it has returned."""

    result: Any = None
    error: BaseException | None = None
    #: The inputs to begin again with.
    restart: Mapping[str, Any] | None = None


class NewUndo(NamedTuple):
    request: StepRequest
    name: str
    turn: int
    reverses: Sequence[Started]


class Execution:
    def __init__(self, declared: DeclaredWorkflow, identity: RunIdentity) -> None:
        self.declared = declared
        self.identity = identity
        self.transcript = Transcript()
        self.operations = Operations(self.transcript)
        self.timers = Timers()
        #: The furthest place whose outcome it had before it ended, and how many it has had.
        self.furthest = self._outcomes = 0
        self.conclusion: Conclusion | None = None
        #: Why the run was stopped, and why this code cannot go on from the transcript.
        self.stop: Failure | None = None
        self.divergence: str | None = None
        #: The segment of the timeout that passed last, which a `TimeoutError` comes from.
        self.last_timer: str | None = None
        #: For the next commit, which empties them. Each signal comes with its place, and a cause.
        self.undos: list[NewUndo] = []
        self.published: dict[str, Any] = {}
        self.unfit: list[tuple[int, str, str]] = []
        self._loop = ReplayLoop(self)  # type: ignore[abstract]
        self._main: WorkflowTask | None = None
        self._clock = self._place = 0
        self._seed = ""

    @property
    def is_over(self) -> bool:
        """After its conclusion, the tasks that it has left behind may still be cleaning up."""
        if self.conclusion is None or self._loop.halted:
            return self._loop.halted
        return bool(self._main and self._main.done()) or not self.operations.pending

    @property
    def progress(self) -> int:
        """It grows while the function gets outcomes, or builds a `gather` of a size to run."""
        made = len(self._loop.tasks), len(self.operations.pending)
        return self._outcomes + sum(min(count, MAX_ITEMS) // _WIDE for count in made)

    @property
    def has_tasks(self) -> bool:
        return bool(self._loop.tasks)

    @property
    def stage(self) -> int:
        return self._loop.stages.current.number

    def absorb(self, text: str, entry: TranscriptEntry) -> None:
        """Learn of the transcript's next entry. The function sees it when it next runs."""
        try:
            self.operations.notice(self.transcript.add(text, entry), entry)
        except Diverged as diverged:
            self._diverge(diverged.operation)

    def run(self, load: Callable[[Ref], Any]) -> None:
        """Give the function one outcome after another, until it waits for one that has not come."""
        with self._loop.entered():
            if self._main is None:
                self._begin(load)
            self._loop.run_until_idle()
            while found := self.operations.take(signals=not self.is_over):
                self._deliver(*found, load)
        if not (self.is_over or self.operations.pending):
            self.abort(faults.stuck(list(self._loop.tasks), self.declared))

    def abort(self, error: BaseException) -> None:
        """End it at once, with an error that it cannot catch."""
        if not self._loop.halted:
            self._loop.halted, self.conclusion = True, self.conclusion or Conclusion(error=error)

    def stall(self, frame: FrameType | None, seconds: float) -> None:
        """End it for having run so long, at this frame, without taking a step."""
        self.abort(faults.stalled(frame, list(self._loop.tasks), self.declared, seconds))

    def discard(self) -> None:
        token = running.set(self)
        self._loop.discard_tasks()
        running.reset(token)

    def _begin(self, load: Callable[[Ref], Any]) -> None:
        began, signature = self.transcript.began, self.declared.signature
        inputs = {name: load(ref) for name, ref in began.inputs.items()}
        self._clock, self._loop.stages.current = began.time, OpenStage(began.stage)
        self._become(began.run, began.seed)

        async def main() -> None:
            running.set(self)
            try:
                result = await self.declared.target(**signature.arguments(inputs))
                conclusion = Conclusion(signature.result(result))
            except BaseException as error:
                conclusion = Conclusion(error=error)
            self.conclusion = self.conclusion or conclusion
            # As in `asyncio.run`, so that their `finally` blocks run.
            if not self._loop.halted and (others := self._loop.abort_tasks()):
                await asyncio.wait(others)

        # An empty context, since what the worker has set would not be there in a replay.
        self._main = self._loop.create_task(main(), context=Context())

    def _become(self, run: str, seed: str) -> None:
        self.identity, self._seed = replace(self.identity, id=run), seed

    def _deliver(
        self, place: int, operation: Operation | None, outcome: News, load: Callable[[Ref], Any]
    ) -> None:
        if isinstance(outcome, Resumed):
            self.timers.begin_again(outcome.time / 1000)
            return
        if self.conclusion is None:
            self.furthest = max(self.furthest, place)
        self._place = place
        self._outcomes += 1
        # A signal may have come long before it was asked for.
        self._clock = max(outcome.time, self._clock if isinstance(outcome, Received) else 0)
        if operation and operation.record and operation.record.fork:
            self._become(*operation.record.fork)
        if operation is None or isinstance(outcome, Stopped):
            self._stop(cast(Stopped, outcome))
        elif self._loop.halted:
            self.operations.remove(operation)
        elif isinstance(operation.waiter, asyncio.TimerHandle):
            self._fire_timers(operation)
        else:
            self.operations.remove(operation)
            if not isinstance(outcome, Gone) and outcome.result is not None:
                operation.waiter.set_result(load(outcome.result))
            elif operation.is_leaving:
                operation.waiter.cancel()
            else:
                error = faults.raised_by(cast(Ended, outcome), is_wait(operation.name))
                operation.waiter.set_exception(error)
            self._loop.run_until_idle()

    def _fire_timers(self, ended: Operation) -> None:
        self._clock = max(self._clock, millis(self.timers.due(ended)))
        for operation in self.timers.take_until(ended):
            if operation.place.is_deadline:
                self.last_timer = ended.record and ended.record.segment
            self.operations.remove(operation)
            self._loop.schedule(cast(asyncio.TimerHandle, operation.waiter))
            self._loop.run_until_idle()

    def _stop(self, stopped: Stopped) -> None:
        failure, again = Failure(**stopped.failure), self.stop is not None
        self.stop = failure if not again or failure.kind == CANCELLED else self.stop
        self._loop.halted |= again or stopped.final
        assert self._main is not None
        interrupted, tasks = list(self.operations.pending.values()), list(self._loop.tasks)
        if self.conclusion is None:
            self._main.cancel(failure.message)
        self._loop.run_until_idle()
        for task in tasks:  # Those that are shielded, or that nothing awaits.
            if not (task.is_unwinding() or task is self._main):
                task.cancel(failure.message)
        for operation in interrupted:
            operation.waiter.cancel()
        self._loop.run_until_idle()

    def _diverge(self, operation: Operation) -> None:
        if not self._loop.halted:
            request, self._loop.halted = operation.request, True
            self.divergence = f"{request.line} gives '{request.name}' other arguments than before"

    def _ask(self, request: StepRequest, waiter: Any, deadline: bool = False) -> Operation | None:
        """None if it is never to have an outcome."""
        task, block = current_task(), self._loop.block()
        if self._loop.halted:
            return None
        if (self.stop or self.conclusion) and not block.handling:
            if task is None or task.refusals >= _MOST_REFUSALS:
                return None
            task.refuse()
            raise asyncio.CancelledError(
                self.stop.message if self.stop else "The function has ended."
            )
        if task and not block.handling:
            task.go_on()
        name = CLEANUP + request.name if self.stop else request.name
        after = task.latest() if task else ()
        digest = digest_of(request.arguments)
        place = self._loop.stages.place(task, is_deadline=deadline)
        operation = Operation(request, name, digest, waiter, block, after, place)
        try:
            self.operations.add(operation)
        except Diverged:
            self._diverge(operation)
        return operation

    # What the loop uses.

    def start_timer(self, timer: asyncio.TimerHandle) -> None:
        # Known by its length too, so that new code never takes a sleep's end for a timeout's.
        name = f"{SLEEP}:{millis(timer.when() - self.time())}"
        deadline = timer._callback is not _END_OF_SLEEP  # type: ignore[attr-defined]
        if operation := self._ask(StepRequest("sleep", name, "{}", {}), timer, deadline):
            self.timers.add(timer, operation, self.time())

    def cancel_timer(self, timer: asyncio.TimerHandle) -> None:
        if operation := self.timers.remove(timer):
            self.operations.remove(operation)

    def refuse_io(self) -> NoReturn:
        error = faults.did_io(sys._getframe(), self.declared)
        self.abort(error)
        raise error

    # What the function uses.

    def time(self) -> float:
        return self._clock / 1000

    def random_bytes(self, stream: str) -> bytes:
        turn = self.operations.next_turn(f"flow.{stream}")
        return hashlib.blake2b(f"{self._seed}/{stream}/{turn}".encode(), digest_size=16).digest()

    async def perform(self, request: StepRequest) -> Any:
        if asyncio.get_running_loop() is not self._loop:
            raise WorkflowMisuse("A step must be awaited on the workflow function's own loop.")
        task, future = current_task(), self._loop.create_future()
        if (operation := self._ask(request, future)) is None:
            return await future
        succeeded = False
        try:
            while not succeeded:
                try:
                    result, succeeded = await future, True
                except asyncio.CancelledError:
                    if self._is_overtaken(operation):
                        self.operations.remove(operation)
                        return await self.perform(request)
                    if not (task and self._may_yet_finish(operation, task)):
                        raise
                    self.operations.leave(operation, future := self._loop.create_future())
            if task and operation.is_leaving:  # As if the result had come just in time.
                self._loop.put_off_cancel(task)
            return result
        finally:
            self.operations.remove(operation)
            if task and operation.record and not is_wait(request.name):
                task.follow(operation.record, succeeded)

    def _is_overtaken(self, operation: Operation) -> bool:
        """The step before it ended as the run was stopped, and so led the way into a `finally`."""
        is_early = self.stop is not None and not operation.name.startswith(CLEANUP)
        return is_early and operation.block.finalizing and operation.record is None

    def _may_yet_finish(self, operation: Operation, task: WorkflowTask) -> bool:
        """An aborted task waits for its step to stop, so that one which finishes gets its undo."""
        pending = (operation.name, operation.turn) in self.operations.pending
        working = pending and operation.record is not None and not is_wait(operation.name)
        return working and task.is_aborted and not self.stop

    def register_undo(self, request: StepRequest) -> None:
        task, name = current_task(), f"{UNDO}:{request.name}"
        turn, reverses = self.operations.next_turn(name), task.attempted() if task else ()
        borrowed = bool(reverses) and all(step.borrowed for step in reverses)
        if not (borrowed or self._loop.halted):
            self.undos.append(NewUndo(request, name, turn, reverses))

    def publish(self, values: Mapping[str, Any]) -> None:
        if not self._loop.halted:
            self.published.update(values)

    def set_aside(self, signal: str, cause: str) -> None:
        self.unfit.append((self._place, signal, cause))

    async def restart(self, inputs: Mapping[str, Any]) -> NoReturn:
        self.declared.signature.arguments(inputs)  # So that a slip raises here, with its line.
        self._loop.halted, self.conclusion = True, self.conclusion or Conclusion(restart=inputs)
        while True:
            await self._loop.create_future()
