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
    fan = {"steered": 1, "seed": fans.seed(strand, step), **fans.entries(strand, frames)}
    fork = _decide(strand, step, node, [_UNSTARTED] * len(frames), fan)
    return fork or walk.finish(strand, step, "{}")


def join(strand: Strand, phase: Phase, node: Dag) -> Move:
    fan = Fan(strand)
    seen, ended, stopped = (number or 0 for number in fan.numbers("seen", "ended", "stopped"))
    progress = list(strand.cursor.frames[phase.path])
    if not stopped:
        news = [index or 0 for index in fan.numbers(*(f"end:{n + 1}" for n in range(seen, ended)))]
        for index, outcome in fan.outcomes(news):
            progress[index] = _SKIPPED if outcome.skipped else _DONE
        if fork := _decide(strand, phase.owner, node, progress, {"seen": ended}):
            return fork
    elif fan.is_busy():
        return Fork(phase)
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


def _decide(
    strand: Strand, step: Step, node: Dag, progress: list[str], fan: dict[str, object]
) -> Fork | None:
    """Start the steps that are ready. None if nothing is left to wait for."""
    ready = []
    for index in node.order:
        needs = {progress[need] for need in node.vertices[index].needs}
        if progress[index] == _UNSTARTED and needs <= {_DONE, _SKIPPED}:
            progress[index] = _SKIPPED if needs == {_SKIPPED} else _RUNNING
            ready += [index] if progress[index] == _RUNNING else []
    if _RUNNING not in progress:
        return None
    phase = Phase(step, "join")
    strand.cursor.frames[phase.path] = "".join(progress)
    return Fork(phase, fan, ready)


def inherit(strand: Strand, frame: Frame, node: Dag) -> None:
    """Show a new branch the writes of its ancestors."""
    outcomes = dict(Fan(strand, strand.claim.parent).outcomes(node.ancestors(frame.number)))
    strand.state.write(fanout.merged(outcomes.values()), own=False)
    needs = (outcomes.get(need) for need in node.vertices[frame.number].needs)
    fanout.follow(strand, [outcome for outcome in needs if outcome and not outcome.skipped])


def gate(strand: Strand, frame: Frame, node: Dag) -> Move:
    when = node.vertices[frame.number].when
    if when is None or strand.holds(frame, when):
        return walk.descend(strand, frame)
    return End(skipped=True)
