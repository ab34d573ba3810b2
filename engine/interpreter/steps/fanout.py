"""`parallel` and `each`: the fork, and the join that every fan-out shares."""

from collections.abc import Iterable, Sequence

from stretto.compose.bounds import MAX_ITEMS, MAX_VALUE_BYTES
from stretto.compose.nodes import Each, Parallel
from stretto.engine.failure import IGNORED, Failure, StepFailed
from stretto.engine.interpreter import fans, undo, walk
from stretto.engine.interpreter.fans import Fan, Outcome
from stretto.engine.interpreter.moves import Fork, Move
from stretto.engine.interpreter.positions import STRANDS, Phase, Step
from stretto.engine.interpreter.state import Writes
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.fans import FanSettings
from stretto.engine.ledger.values import NULL, Ref

#: How many branches wait in the queue. Each one that a worker takes queues another.
SPARE_LANES = 4
#: More for `parallel`, whose branches may each want a different pool.
SPARE_BRANCHES = 64


def parallel(strand: Strand, step: Step, node: Parallel) -> Move:
    if not node.branches:
        return walk.finish(strand, step, "[]")
    frames = {index: step.enter("branch", index) for index in range(len(node.branches))}
    fan = _settings(strand, step, node, len(frames), SPARE_BRANCHES)
    return Fork(Phase(step, "join"), fan, fans.entries(strand, frames), chord=True)


def each(strand: Strand, step: Step, node: Each) -> Move:
    items = strand.render(step, node.items)
    if not isinstance(items, list):
        message = f"`each` needs a list, but {node.items.source} is {type(items).__name__}."
        raise StepFailed(Failure("expression", message))
    if len(items) > MAX_ITEMS:
        message = f"`each` has {len(items):,} items, over the limit of {MAX_ITEMS:,}."
        raise StepFailed(Failure("bad_input", message))
    if not items:
        return walk.finish(strand, step, "[]", {node.errors: ["[]"]} if node.errors else None)
    first = step.enter("each", 0)
    entry = fans.entry(strand, first)
    entry["strand"] = f"{step.path}/each[#]"
    entry["at"] = entry["at"].replace(first.path, entry["strand"], 1)
    refs = [strand.store(item) for item in items]
    fan = _settings(strand, step, node, len(items), SPARE_LANES)
    fan["entry"] = entry
    return Fork(Phase(step, "join"), fan, items=refs, chord=True)


def _settings(
    strand: Strand, step: Step, node: Parallel | Each, total: int, spare: int
) -> FanSettings:
    strand.emit(step, "running", total=total)
    limit = node.concurrency or total
    tolerated = total if node.settles else node.tolerate.of(total) if isinstance(node, Each) else 0
    seed = fans.seed(strand, step)
    return FanSettings(total=total, limit=limit, spare=spare, seed=seed, tolerate=tolerated)


def join(strand: Strand, step: Step) -> Move:
    fan = Fan(strand)
    counts = fan.counts()
    outcomes = gather(strand, fan, range(counts.opened), counts.cause)
    good = [outcome for outcome in outcomes.values() if not outcome.failure]
    if len(good) < len(outcomes) and isinstance(step.node, Parallel | Each) and step.node.settles:
        failures = [one.failure for one in outcomes.values() if one.failure]
        raise StepFailed(min(failures, key=lambda one: one.kind == IGNORED))
    if len(good) < len(outcomes) and isinstance(step.node, Each):
        strand.commit["tolerated"] = strand.commit.get("tolerated", 0) + len(outcomes) - len(good)
    writes = merged(good)
    if isinstance(step.node, Each) and step.node.errors:
        errors = [
            {"index": index, "item": strand.values.load(fan.item(index)), **outcome.failure.visible}
            for index, outcome in outcomes.items()
            if outcome.failure
        ]
        writes.setdefault(step.node.errors, []).append(strand.store(errors))
    follow(strand, good)
    return walk.finish(strand, step, _list(strand, step, [one.result for one in good]), writes)


def gather(strand: Strand, fan: Fan, order: Sequence[int], cause: int | None) -> dict[int, Outcome]:
    """The ended branches' outcomes, in order. Raises if the fan-out failed or was stopped."""
    outcomes = dict(fan.outcomes(order))
    undo.adopt(strand, strand.values.unbundle(r for one in outcomes.values() for r in one.undos))
    if failure := strand.stop or (cause is not None and outcomes[cause].failure):
        raise StepFailed(failure)
    return outcomes


def merged(outcomes: Iterable[Outcome]) -> Writes:
    writes: Writes = {}
    for outcome in outcomes:
        for name, refs in outcome.writes.items():
            writes.setdefault(name, []).extend(refs)
    return writes


def follow(strand: Strand, outcomes: Sequence[Outcome]) -> None:
    """The next skill directly follows the last one of each of these branches."""
    if outcomes:
        strand.cursor.previous = sorted({name for one in outcomes for name in one.previous})


def _list(strand: Strand, step: Step, refs: Sequence[Ref]) -> Ref:
    """A list that is too large to keep fails the step only if something would take it."""
    sizes = map(strand.values.size, refs)
    if not _is_taken(strand, step) and sum(sizes) + len(refs) >= MAX_VALUE_BYTES:
        return NULL
    return strand.store([strand.values.load(ref) for ref in refs])


def _is_taken(strand: Strand, step: Step) -> bool:
    if step.frame is None:
        return not strand.outline.flow.output
    if step.node.target or step.node.outputs:
        return True
    return not step.sibling() and (
        step.frame.kind in STRANDS or _is_taken(strand, step.frame.owner)
    )
