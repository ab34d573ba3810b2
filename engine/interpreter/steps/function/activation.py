"""One turn of a workflow function: tell it what has happened, and do what it then asks."""

from collections.abc import Mapping
from typing import Any

from stretto.compose.nodes import FunctionStep
from stretto.engine.failure import STEP_ERRORS, Failure, failure_of
from stretto.engine.interpreter import undo, walk
from stretto.engine.interpreter.fans import Fan
from stretto.engine.interpreter.functions import faults
from stretto.engine.interpreter.functions.entries import Failed
from stretto.engine.interpreter.functions.execution import Execution
from stretto.engine.interpreter.moves import End, Fork, Go, Move
from stretto.engine.interpreter.outline import label
from stretto.engine.interpreter.positions import Awaited, Phase, Step
from stretto.engine.interpreter.starting import DEFAULT_LIMITS
from stretto.engine.interpreter.steps import skill
from stretto.engine.interpreter.steps.function import rehearsed
from stretto.engine.interpreter.steps.function.launcher import Launcher
from stretto.engine.interpreter.steps.function.recorder import Recorder
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import dump
from stretto.skills.backoff import backoff
from stretto.skills.garbage import collecting_seldom
from stretto.skills.workflows.declared import DeclaredWorkflow

#: In seconds: the first and the longest wait before another worker's code is tried.
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 15


def start(strand: Strand, step: Step, node: FunctionStep) -> Move:
    activation, header = Activation(strand, step), strand.outline.header
    if activation.declared is None:
        raise skill.hand_back(f"the workflow '{strand.outline.flow.name}'")
    is_rewound = header.round or header.patches or header.graft
    if not (is_rewound and activation.recorder.inherit()):
        flow = strand.outline.flow
        inputs = strand.state.read(strand.state.names() if flow.other_inputs else flow.inputs or ())
        activation.recorder.begin({name: strand.store(value) for name, value in inputs.items()})
    return activation.run()


def join(strand: Strand, step: Step) -> Move:
    """Branches have ended, or the function is to go on at another worker."""
    activation = Activation(strand, step)
    if activation.declared is None and not strand.stop:
        raise skill.hand_back(f"the workflow '{strand.outline.flow.name}'")
    if activation.recorder.bookmark.forked:
        activation.read_branches()
    if strand.claim.verdict == "killer":
        message = f"Its worker was lost {strand.claim.crashes} times while running the function."
        activation.recorder.stop(Failure("worker_lost", message), final=True)
    return activation.run()


def resume(strand: Strand, frame: Awaited, end: End) -> Move:
    """A step that ran in the run's own strand has ended."""
    activation = Activation(strand, frame.owner)
    if end.failure and end.failure.passes_fallbacks:
        activation.recorder.stop(end.failure)
    else:
        activation.recorder.end(frame.segment, end.result, end.failure)
    return activation.run()


class Activation:
    def __init__(self, strand: Strand, step: Step) -> None:
        self._strand = strand
        self._step = step
        self.recorder = Recorder(strand, step)
        found = strand.worker.registry.skills.get(strand.outline.flow.name)
        self.declared = found if isinstance(found, DeclaredWorkflow) else None
        #: Whether its fan-out has branches that have not ended.
        self._is_busy = False

    def read_branches(self) -> None:
        strand, bookmark = self._strand, self.recorder.bookmark
        counts, bookmark.seen, ended = Fan(strand).news(bookmark.seen)
        for _, outcome in ended:
            # What stops the whole fan-out is told once, after all that did finish.
            if not (counts.stopped and outcome.failure and outcome.failure.passes_fallbacks):
                self.recorder.end(outcome.segment, outcome.result, outcome.failure)
        self._is_busy = counts.open > 0 or bookmark.seen < counts.ended
        if self._is_busy:
            return
        if counts.cause is not None and not strand.stop:
            [(_, cause)] = Fan(strand).outcomes([counts.cause])
            assert cause.failure is not None
            self.recorder.stop(cause.failure)
        strand.commit["joined"] = True
        bookmark.forget_fan()

    def run(self) -> Move:
        with collecting_seldom():  # A wide `gather` makes a task for each item.
            move = self._decide()
        self.recorder.save()
        self.recorder.release(keep=not isinstance(move, End))
        return move

    def _decide(self) -> Move:
        strand = self._strand
        if strand.stop and self._is_busy:  # The branches are still stopping.
            return Fork(Phase(self._step, "join"), {"seen": self.recorder.bookmark.seen})
        insists = self.recorder.bookmark.stopped
        if stop := strand.stop:
            self.recorder.stop(stop)
            strand.stop, strand.commit["stopped"] = None, True
        if self.declared is None or strand.outline.pool(self._step) not in strand.worker.pools:
            return self._hand_over(stop, insists)
        try:
            return self._follow(self.recorder.replay(self.declared))
        except STEP_ERRORS as error:
            self.recorder.stop(failure := failure_of(error), final=True)
            return self._give_up(failure)

    def _hand_over(self, stop: Failure | None, insists: bool) -> Move:
        """To a worker that can run the function, unless none has it or this is a second stop."""
        name = self._strand.outline.flow.name
        if stop and (insists or name not in self._strand.ledger.catalog.read().skills):
            return self._give_up(stop)
        return Go(Phase(self._step, "join"))

    def _give_up(self, failure: Failure) -> Move:
        if self._is_busy:
            return Fork(Phase(self._step, "join"), {"seen": self.recorder.bookmark.seen}, halt=True)
        return walk.fail(self._strand, self._step, failure)

    def _follow(self, execution: Execution) -> Move:
        bookmark = self.recorder.bookmark
        if not execution.stop and (cause := self._disagreement(execution)):
            return self._wait_for_code(cause)
        if bookmark.waits:
            self._strand.emit(self._step, "running")
            bookmark.waits = 0
        if self._strand.outline.rehearsed:
            rehearsed.limit(self._strand, execution)
        launcher = Launcher(self._strand, self._step, self.recorder, execution)
        self._report(execution)
        if not launcher.register_undos():
            join = Phase(self._step, "join")
            return Fork(join, {"seen": bookmark.seen}, again=True) if self._is_busy else Go(join)
        if not execution.is_over:
            move = launcher.launch(self._is_busy)
            if execution.conclusion is None:
                bookmark.decided = bookmark.length
            return move
        if self._is_busy:
            execution.operations.unwanted = []  # They are among these.
            return launcher.drop(list(execution.transcript.open))
        return self._conclude(execution)

    def _disagreement(self, execution: Execution) -> str | None:
        """Why this worker's code cannot go on from what other code has done."""
        error = execution.conclusion and execution.conclusion.error
        if error and execution.furthest < self.recorder.bookmark.decided:
            line = faults.line_of(error, execution.declared)
            return f"{line} raises {self._failure(error).type} where the run has gone on before"
        unasked = self._strand.worker.checks_replay and execution.transcript.started
        if unasked and not execution.divergence:
            name, _ = next(iter(unasked))
            return f"{execution.declared.place} no longer awaits '{name}'"
        return execution.divergence

    def _wait_for_code(self, cause: str) -> Move:
        if self._strand.worker.checks_replay:
            message = (
                f"The function is not deterministic: in a replay, {cause}. Take times and random "
                "values from `flow`, and all else that can change from a step."
            )
            failure = Failure(faults.KIND, message, self._strand.outline.flow.name)
            self.recorder.stop(failure, final=True)
            return self._give_up(failure)
        bookmark, reason = self.recorder.bookmark, f"code:{cause}"
        if not bookmark.waits:
            self._strand.emit(self._step, "waiting", reason=reason)
        bookmark.waits += 1
        delay = backoff(_FIRST_WAIT, bookmark.waits, _LONGEST_WAIT)
        return Go(Phase(self._step, "join"), delay, reason=reason)

    def _report(self, execution: Execution) -> None:
        strand, path = self._strand, self._step.path
        if execution.published:
            refs = {name: strand.store(value) for name, value in execution.published.items()}
            strand.state.write({name: [ref] for name, ref in refs.items()})
            strand.note(path, "folded", refs)
        for place, signal, cause in execution.unfit:
            if place >= self.recorder.bookmark.decided:
                strand.set_aside(path, signal, cause)
        execution.published, execution.unfit = {}, []

    def _conclude(self, execution: Execution) -> Move:
        strand, step, conclusion = self._strand, self._step, execution.conclusion
        if execution.stop:
            return walk.fail(strand, step, execution.stop)
        assert conclusion is not None
        if strand.outline.rehearsed and (move := rehearsed.leave_off(strand, step, execution)):
            return move
        if conclusion.error:
            self.recorder.write(Failed(faults.causes_of(conclusion.error, execution.last_timer)))
            return walk.fail(strand, step, self._failure(conclusion.error))
        if conclusion.restart is not None:
            return self._restart(execution, conclusion.restart)
        return walk.finish(strand, step, strand.store(conclusion.result))

    def _restart(self, execution: Execution, inputs: Mapping[str, Any]) -> Move:
        strand, transcript = self._strand, execution.transcript
        refs = {name: strand.store(value) for name, value in inputs.items()}
        unread = sorted(one for signals in transcript.signals.values() for one in signals)
        undo.take(strand, "")  # What it has done so far stands.
        self.recorder.clear()
        restarts = transcript.began.restarts + 1
        self.recorder.begin(refs, transcript.ceiling, restarts, execution.stage + 1)
        for _, signal in unread:
            self.recorder.write(signal)
        # A limit that the user has set is for the whole run. The default is against runaways.
        steps = DEFAULT_LIMITS.steps if strand.outline.flow.limits.steps is None else None
        path, state = self._step.path, strand.state.read(strand.state.names())
        events = [
            ("step", path, 1, "running", dump(label(self._step) | {"restarts": restarts})),
            ("note", path, 0, "folded", dump({k: strand.store(v) for k, v in state.items()})),
        ]
        strand.commit["restart"] = {"inputs": dump(refs), "steps": steps or False, "events": events}
        return Go(Phase(self._step, "join"))

    def _failure(self, error: BaseException) -> Failure:
        redactor = self._strand.worker.redactor
        return faults.failure_from(error, self._strand.outline.flow.name, redactor)
