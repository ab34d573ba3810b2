"""`dag`: a fan-out that is woken whenever a branch ends, to decide which start next."""

from stretto.compose.nodes import Dag
from stretto.engine.steps import fanout, fans, walk
from stretto.engine.steps.fans import Fan
from stretto.engine.steps.moves import End, Fork, Move
from stretto.engine.steps.positions import Frame, Phase, Step
from stretto.engine.steps.strand import Strand

# A letter for each step, so that a large graph's progress stays small.
_UNSTARTED, _RUNNING, _DONE, _SKIPPED = "urds"


def start(strand: Strand, step: Step, node: Dag) -> Move:
    frames = [step.enter("node", index) for index in range(len(node.vertices))]
    fork = Fork(
        Phase(step, "join"),
        {"steered": 1, "seed": fans.seed(strand, step)},
        fans.entries(strand, frames),
    )
    return (
        fork
        if _decide(strand, node, [_UNSTARTED] * len(frames), fork)
        else walk.finish(strand, step, "{}")
    )


def join(strand: Strand, phase: Phase, node: Dag) -> Move:
    fan = Fan(strand)
    seen, ended, stopped, busy = (n or 0 for n in fan.counts("seen", "ended", "stopped", "open"))
    fork = Fork(phase, {"seen": ended})
    if not stopped:
        progress = list(strand.cursor.frames[phase.path])
        for index, outcome in fan.outcomes(fan.ended(seen, ended)):
            progress[index] = _SKIPPED if outcome.skipped else _DONE
        busy = _decide(strand, node, progress, fork)
    if busy:
        return fork
    strand.commit["joined"] = True
    outcomes = fanout.gather(strand, fan, node.order)
    ran = {index: outcome for index, outcome in outcomes.items() if not outcome.skipped}
    needed = {need for index in ran for need in node.vertices[index].needs}
    fanout.follow(strand, [outcome for index, outcome in ran.items() if index not in needed])
    results = {
        vertex.name: strand.values.load(ran[index].result) if index in ran else None
        for index, vertex in enumerate(node.vertices)
    }
    return walk.finish(strand, phase.owner, strand.store(results), fanout.merged(ran.values()))


def _decide(strand: Strand, node: Dag, progress: list[str], fork: Fork) -> bool:
    """Have the fork open the steps that are ready. False if nothing is left to wait for."""
    for index in node.order:
        if progress[index] != _UNSTARTED:
            continue
        needs = {progress[need] for need in node.vertices[index].needs}
        if needs == {_SKIPPED}:
            progress[index] = _SKIPPED
            strand.emit(fork.join.owner.enter("node", index).step(0), "skipped")
        elif needs <= {_DONE, _SKIPPED}:
            progress[index] = _RUNNING
            fork.open.append(index)
    strand.cursor.frames[fork.join.path] = "".join(progress)
    return _RUNNING in progress


def inherit(strand: Strand, frame: Frame, node: Dag, fan: Fan) -> None:
    """Show a new branch the writes of its ancestors."""
    outcomes = dict(fan.outcomes(node.ancestors(frame.number)))
    strand.state.write(fanout.merged(outcomes.values()), own=False)
    if strand.state.folded:
        strand.note(frame.path, "folded", strand.state.folded)
    needs = (outcomes.get(need) for need in node.vertices[frame.number].needs)
    fanout.follow(strand, [outcome for outcome in needs if outcome and not outcome.skipped])


def gate(strand: Strand, frame: Frame, node: Dag) -> Move:
    when = node.vertices[frame.number].when
    if when is None or strand.holds(frame, when):
        return walk.descend(strand, frame)
    return End(skipped=True)
