"""Makes a new run that reuses another's past up to a step, or up to a graph's checkpoint."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain, dropwhile
from typing import Any
from uuid import uuid4

from stretto.engine.errors import CannotRewind
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.positions import step_of, strand_of, within
from stretto.engine.interpreter.replay import memos
from stretto.engine.interpreter.replay.branches import is_beside
from stretto.engine.interpreter.replay.erased import unless_erased
from stretto.engine.interpreter.replay.memos import Endings, Memos
from stretto.engine.interpreter.replay.origins import origins
from stretto.engine.interpreter.replay.past import Entry, Past
from stretto.engine.interpreter.replay.patches import check_graph_patch, check_patch
from stretto.engine.interpreter.replay.transcripts import PastTranscript
from stretto.engine.interpreter.starting import new_run
from stretto.engine.ledger import threads
from stretto.engine.ledger.records import Freedom, Graft
from stretto.engine.ledger.values import BUNDLE, Ref


def fork(past: Past, at: str, state: Mapping[str, Any], checkpoint: str | None) -> str:
    """The new run's ID. `state` holds JSON values."""
    with unless_erased(past, id := uuid4().hex):
        _make(id, past, at, state, checkpoint)
    return id


def _make(id: str, past: Past, at: str, state: Mapping[str, Any], checkpoint: str | None) -> None:
    ledger, old = past.ledger, past.outline.header
    if old.lineage:
        raise CannotRewind(f"Run {old.id} is a child. Fork the run {old.family}.")
    entries, last = past.find(at, ended=checkpoint is None)
    point = entries[last]
    _check_point(past, point, checkpoint)
    if checkpoint is None:
        check_patch(past, point.path, state)
    else:
        source = _source(past, point, checkpoint, state)
        last = next(n for n, one in enumerate(entries) if one.path == point.path) - 1

    values = ledger.values(id, is_new=True)

    def carry(ref: Ref) -> Ref:
        if ref.startswith(BUNDLE):
            return BUNDLE + values.store_text("\n".join(map(carry, past.values.unbundle([ref]))))
        return values.store(past.values.load(ref)) if ref.startswith("@") else ref

    before = entries[: last + 1]
    kept = before + [one for one in entries[last + 1 :] if is_beside(past, one.path, point.path)]
    undone, transcript = _undone_since(past, entries, kept, len(before)), PastTranscript(past)
    undone |= transcript.reversed_by(undone)
    found = _memos(kept, len(before), point.path, carry)
    ended = {one.path for one in kept if "result" in one.fields}
    for path in ended:
        if step_of(past.outline.resolve(path)).node.undo:
            found.setdefault(path, {})["borrowed"] = True
    found = {path: memo for path, memo in found.items() if undone.isdisjoint(memos.around(path))}
    patches = {
        path: {name: carry(ref) for name, ref in patch.items()}
        for path, patch in old.patches.items()
        if path in ended
    }
    borrowed: dict[str, str] = {}

    def borrow(home: str) -> str:
        if not (threads.is_named(home) or home in borrowed):
            borrowed[home] = ledger.threads.borrow(home, id)
        return borrowed.get(home, home)

    graft = None
    if checkpoint is None:
        changes = {name: values.store(value) for name, value in state.items()}
        patches[point.path] = patches.get(point.path, {}) | changes
    else:
        home, space = source
        update = values.store(state)
        graft = Graft(
            at=point.path, home=borrow(home), namespace=space, checkpoint=checkpoint, update=update
        )
    budgets = [(id, old.budgets[0][1])]
    header = replace(
        old, id=id, budgets=budgets, round=0, repeats_tolerated=False, patches=patches, graft=graft
    )
    outline = Outline(header, past.outline.program)
    run = new_run(outline, past.inputs(), ledger, values)
    run.version = past.run.record()["version"]
    run.memos = ledger.memos.stage(found)
    run.program = outline.program.text
    run.transcript = transcript.for_fork(id, point.path, found, undone, carry)
    plans = ledger.runs.plans(old.id)
    run.plans = {path: plans[path] for path in plans if found.get(path, {}).get("settled")}
    run.about = {"fork_of": old.id, "at": point.path}
    # Or it would cancel the very run that it comes from.
    run.turn = run.turn and run.turn._replace(replace=False)
    sources = origins(past, found, id, graft and graft["at"]).items()
    lasting = {name: replace(one, home=borrow(one.home)) for name, one in sources}
    run.has_files = values.has_files
    ledger.runs.fork(run, lasting, list(borrowed.values()))


def _check_point(past: Past, point: Entry, checkpoint: str | None) -> None:
    name = point.data.get("id") or point.path
    if past.outline.resolve(point.path).setting.freedom is not Freedom.NONE:
        raise CannotRewind(
            f"Step {name} is in an `undo` or the workflow's `fallback`. Fork from an earlier step."
        )
    if checkpoint is None and "result" not in point.fields:
        raise CannotRewind(
            f"Step {name} has no result to go on from: it is {point.status}. "
            "Fork from the step before it, or retry the run."
        )
    if checkpoint is not None and point.data["kind"] != "graph":
        raise CannotRewind(f"Step {name} is not a graph, so it has no checkpoints.")


def _undone_since(past: Past, entries: list[Entry], kept: list[Entry], before: int) -> set[str]:
    """The steps whose work is gone, so that the fork must do it again.

    That leaves out a step which was undone on the way to a fallback that the fork reuses.
    """
    endings = Endings(kept)
    standing = {
        id(one)
        for place, one in enumerate(kept)
        if one.status == "undone" and (place < before or endings.absorbed(one.path, place))
    }
    later = dropwhile(lambda one: one is not entries, past.rounds)
    undone = (one for one in chain.from_iterable(later) if one.status == "undone")
    return {one.path for one in undone if id(one) not in standing}


def _memos(kept: list[Entry], before: int, point: str, carry: Callable[[Ref], Ref]) -> Memos:
    """A failure stands if it was absorbed, or if it is what led to the point."""
    found: Memos = {}
    memos.absorb(found, kept)
    endings = Endings(kept)
    for place, failure in memos.failures(kept):
        led_here = place < before and within(point, strand_of(failure.path))
        if led_here or endings.absorbed(failure.path, place):
            memos.settle_as_failed(found, failure)
    for memo in found.values():
        if memo.pop("attempts", None) and not memo.get("settled"):
            memo.pop("reading", None)
        if "result" in memo:
            memo["result"] = carry(memo["result"])
            memo["writes"] = {name: list(map(carry, v)) for name, v in memo["writes"].items()}
    return found


def _source(past: Past, point: Entry, checkpoint: str, state: Mapping[str, Any]) -> tuple[str, str]:
    """The thread's home and the namespace of a checkpoint that can take this state."""
    from stretto.engine.graphs import history

    task = past.task_id(point.path)
    if thread := past.ledger.threads.of_task(task):
        for one in (found := history.checkpoints(thread, task)):
            if one.id == checkpoint:
                graph = past.ledger.catalog.read().skills.get(point.data.get("skill", ""))
                check_graph_patch(graph, one.namespace, found, state)
                return thread.home, one.namespace
    raise CannotRewind(
        f"Step {point.path} has no checkpoint {checkpoint!r}. `stretto checkpoints` lists them."
    )
