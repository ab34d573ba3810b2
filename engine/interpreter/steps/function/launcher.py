"""Starts the steps that a function has asked for, and stops those that it no longer wants.

A lone step runs in the run's own strand, as in a sequence. Steps that overlap are branches.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from stretto.engine.failure import CANCELLED, Failure, StepFailed
from stretto.engine.interpreter import fans, undo
from stretto.engine.interpreter.fans import Outcome
from stretto.engine.interpreter.functions.entries import (
    CLEANUP,
    Dropped,
    Registered,
    Started,
    is_wait,
)
from stretto.engine.interpreter.functions.execution import Execution, NewUndo
from stretto.engine.interpreter.functions.operations import Operation
from stretto.engine.interpreter.functions.specs import StepSpec
from stretto.engine.interpreter.moves import MOST_AT_ONCE, Fork, Go, Move
from stretto.engine.interpreter.positions import Awaited, Phase, Step
from stretto.engine.interpreter.replay.owed import REGISTERED, undo_digest
from stretto.engine.interpreter.steps.fanout import SPARE_LANES
from stretto.engine.interpreter.steps.function import rehearsed
from stretto.engine.interpreter.steps.function.recorder import Recorder
from stretto.engine.interpreter.steps.staleness import HARMLESS, STALE
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.fans import FanSettings
from stretto.engine.ledger.values import CALL_BYTES, INLINE_BYTES, Ref
from stretto.skills.values import decode, to_json
from stretto.skills.workflows.runtime import StepRequest

#: The bytes of arguments that one commit takes, about.
_ROOM = 4 * CALL_BYTES
_UNLIMITED = 10**9


class _Launch(NamedTuple):
    operation: Operation
    spec: StepSpec
    #: Its pool, if it may wait its turn in a lane and go in a batch.
    lane: str | None


Asked = TypeVar("Asked", Operation, NewUndo)


def _page_of(asked: Iterable[Asked]) -> list[Asked]:
    """The first ones, as many as one commit takes."""
    page, room = [], _ROOM
    for one in asked:
        page.append(one)
        room -= min(len(one.request.arguments), INLINE_BYTES)
        if room < 0 or len(page) == MOST_AT_ONCE:
            break
    return page


class Launcher:
    def __init__(self, strand: Strand, step: Step, recorder: Recorder, execution: Execution):
        self._strand = strand
        self._step = step
        self._recorder = recorder
        self._execution = execution
        self._transcript = execution.transcript

    def register_undos(self) -> bool:
        """False if there are more than one commit takes."""
        strand, previous, known = self._strand, None, self._transcript.undos
        if not self._execution.undos:
            return True
        new = [one for one in self._execution.undos if (one.name, one.turn) not in known]
        some = _page_of(new)
        self._execution.undos = new[len(some) :]
        for request, name, turn, reverses in some:
            segment, spec = self._transcript.new_segment(name), self._spec(request)
            segments = None if reverses is previous else [one.segment for one in reverses]
            shown = self._redacted(request, spec)
            self._recorder.write(Registered(name, turn, segment, segments, shown))
            path, previous = f"{self._step.path}/{segment}", reverses
            snapshot = {"frames": {path: [*spec._replace(is_undo=True)]}, "state": {}}
            undo.adopt(strand, [f"{path}/0 {strand.store(snapshot)}"])
            if strand.outline.header.round:
                strand.note(self._step.path, REGISTERED, {"undo": undo_digest(spec)})
        return not self._execution.undos

    def launch(self, is_busy: bool) -> Move:
        """`is_busy` says whether its fan-out has branches that have not ended."""
        operations = self._execution.operations
        unwanted, operations.unwanted = operations.unwanted, []
        startable = self._startable()
        launches = [self._prepare(one) for one in _page_of(startable)]
        has_more = next(startable, None) is not None
        if len(launches) == 1 and not (is_busy or has_more):
            frame = self._start(launches[0], None)
            self._strand.cursor.frames[frame.path] = frame.spec
            self._strand.cursor.previous = self._previous(launches[0].operation)
            return Go(frame.step(0))
        fork = self.drop(unwanted)
        self._branch(launches, fork)
        fork.again |= has_more
        return fork

    def drop(self, segments: Iterable[str]) -> Fork:
        """Wait for the branches, having told these to stop."""
        bookmark = self._recorder.bookmark
        fan = FanSettings(steered=1, tolerate=_UNLIMITED, limit=_UNLIMITED, spare=SPARE_LANES)
        fork, bookmark.forked = Fork(Phase(self._step, "join"), fan | {"seen": bookmark.seen}), True
        for segment in segments:
            if len(fork.drop) == MOST_AT_ONCE:
                fork.again = True
                self._execution.operations.unwanted.append(segment)
            elif (started := self._transcript.open.get(segment)) and started.branch is not None:
                self._recorder.write(Dropped(segment))
                fork.drop.append(f"{self._step.path}/{segment}")
                outcome = Outcome(failure=Failure(CANCELLED, ""), segment=segment)
                fork.withdraw.append((started.branch, outcome.dump()))
        return fork

    def _branch(self, launches: Sequence[_Launch], fork: Fork) -> None:
        """Lanes serve one pool, so that no step or timer waits behind those of a busy one."""
        bookmark, entries = self._recorder.bookmark, {}
        pools = Counter(one.lane for one in launches if one.lane).most_common(1)
        if pools and pools[0][1] > SPARE_LANES and not bookmark.lane_pool:
            bookmark.lane_pool = pools[0][0]
        for launch in launches:
            if launch.lane and launch.lane == bookmark.lane_pool:
                index, bookmark.laned = bookmark.laned, bookmark.laned + 1
            else:
                bookmark.single += 1
                fork.open.append(index := -bookmark.single)
            frame = self._start(launch, index)
            entries[index] = fans.entry(self._strand, frame, self._previous(launch.operation))
        fork.entries, fork.fan["total"] = entries, bookmark.laned

    def _start(self, launch: _Launch, branch: int | None) -> Awaited:
        (operation, spec, _), transcript = launch, self._transcript
        name, digest = operation.name, operation.digest
        earlier = transcript.find_earlier(name, digest)
        segment = earlier.segment if earlier else transcript.new_segment(name)
        shown, handling = self._redacted(operation.request, spec), operation.block.handling
        about = spec.kind, spec.options.get("id"), branch, spec.place, shown, handling
        inherited = (earlier.borrowed, earlier.fork) if earlier else ()
        self._recorder.write(Started(name, operation.turn, segment, digest, *about, *inherited))
        return Awaited(self._step, segment, spec, self._strand.values.load)

    def _startable(self) -> Iterator[Operation]:
        """In a retry, a step with new arguments may be one that has run with others.

        That is known only when nothing else can go on. Then this raises `StepFailed`.
        """
        unstarted, doubtful = self._execution.operations.unstarted, []
        for operation in unstarted:
            if self._transcript.standing[operation.name] and self._is_doubtful(operation):
                doubtful.append(operation)
            else:
                yield operation
        if doubtful and len(doubtful) == len(unstarted) and not self._is_working():
            request = doubtful[0].request
            raise StepFailed(Failure("bad_input", f"{request.line}: {STALE}", request.name))

    def _is_doubtful(self, operation: Operation) -> bool:
        skill = self._strand.worker.registry.skills.get(operation.request.name)
        harmless = skill and skill.options.side_effect in HARMLESS
        known = self._transcript.find_earlier(operation.name, operation.digest)
        return not (harmless or known or operation.block.handling)

    def _is_working(self) -> bool:
        """Whether something is going that is known to end."""
        names, passed = (
            (one.name for one in self._transcript.open.values()),
            self._transcript.passed,
        )
        return any(name in passed or not is_wait(name) for name in names)

    def _prepare(self, operation: Operation) -> _Launch:
        request = operation.request
        if request.kind == "sleep" and not request.options:
            due = self._execution.timers.due(operation)
            if self._strand.worker.debugging:  # The time at a breakpoint does not count.
                due += max(0, self._strand.ledger.now() / 1000 - self._execution.time())
            request = request._replace(options={"until": min(due, 2e11)})
        spec = self._spec(request)._replace(place=operation.place.label())
        skill = self._strand.worker.registry.skills.get(spec.name) if spec.kind == "skill" else None
        return _Launch(
            operation, spec, spec.options["pool"] if skill and not skill.options.once else None
        )

    def _spec(self, request: StepRequest) -> StepSpec:
        kind, name, arguments, options, *_ = request
        if kind == "receive" and self._strand.outline.rehearsed:
            options = {**options, "schema": rehearsed.schema_of(request.expects)}
        if kind in ("ask", "receive", "sleep"):
            return StepSpec(kind, name, arguments, options)
        ref = self._strand.values.store_text(arguments)
        own = self._strand.worker.registry.skills.get(name)
        skill = (
            own.info
            if own
            else kind == "step" and self._strand.ledger.catalog.read().skills.get(name)
        )
        if not skill or skill.kind == "workflow":  # `call` reports a name that is unknown.
            return StepSpec("call", name, ref, options)
        return StepSpec(skill.kind, name, ref, {"pool": skill.pool, **options})

    def _redacted(self, request: StepRequest, spec: StepSpec) -> Ref:
        """Its arguments as the transcript has them, which outlives the step and goes to history."""
        redactor = self._strand.worker.redactor
        if redactor.hide(request.arguments) == request.arguments:
            return spec.arguments
        untagged = decode(to_json(decode(request.arguments)))
        return self._strand.store(redactor.hide_all(untagged))

    def _previous(self, operation: Operation) -> list[str]:
        if self._strand.outline.flow.allowed_compositions is None:
            return []
        skills = (one for one in operation.after if one.kind != "call")
        return sorted({one.name.removeprefix(CLEANUP) for one in skills})
