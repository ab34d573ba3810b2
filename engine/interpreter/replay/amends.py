"""Opens an ended run again, to repeat only its undos that failed. It then ends as it had."""

from dataclasses import replace
from typing import Any, TypedDict

from stretto.engine.errors import CannotRewind
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.positions import AMEND, Phase
from stretto.engine.interpreter.replay import children, memos
from stretto.engine.interpreter.replay.memos import Memos
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.interpreter.strand import Cursor
from stretto.engine.ledger.new_run import NewRun
from stretto.engine.ledger.values import NULL, Ref


class Amends(TypedDict):
    """What is left to do, in the cursor."""

    #: The ref of a list: the path and snapshot of each of its own undos.
    undos: Ref | None
    #: The child runs in or below which an undo has failed.
    children: list[str]
    #: How it had ended.
    status: str
    result: Ref
    failure: dict[str, Any] | None
    dismiss: bool


def retry_undo(past: Past, *, dismiss: bool = False) -> None:
    """With `dismiss` it repeats nothing, and only ends the need for attention."""
    header, record = past.outline.header, past.run.record()
    if header.lineage:
        raise CannotRewind(f"Run {header.id} is a child. Use the run {header.family}.")
    if not past.run.ended:
        raise CannotRewind(f"Run {header.id} is {record['status']}. Let it end, or cancel it.")
    undos, below = _failed(past)
    if dismiss and "attention" not in record:
        raise CannotRewind(f"Run {header.id} needs no attention.")
    if not (dismiss or undos or below):
        raise CannotRewind(f"Run {header.id} has no failed undo that can be run again.")
    resumes = _to_resume(past)
    past.ledger.runs.restore(header.id)
    past.ledger.runs.retry(amending(past, header.round + 1, dismiss=dismiss), resumes)


def amending(past: Past, round: int, *, dismiss: bool) -> NewRun:
    """For the run itself, or for a child of one that is amending."""
    header = replace(past.outline.header, round=round, repeats_tolerated=False)
    outline, (undos, below) = Outline(header, past.outline.program), _failed(past)
    amends = Amends(
        undos=None if dismiss else past.values.store([[*one] for one in undos.items()]),
        children=below,
        status=past.run.record()["status"],
        result=past.run.result or NULL,
        failure=past.run.failure,
        dismiss=dismiss,
    )
    return NewRun(
        header=header,
        workflow=outline.flow.name,
        inputs={},
        target=outline.target(Phase(outline.root, AMEND)),
        max_steps=past.run.max_steps,
        undoable=True,
        time_limit=None,
        thread=None,
        turn=None,
        again=past.run.header,
        memos=past.ledger.memos.stage(_memos(past)),
        amends=Cursor({AMEND: amends}).dump(),
    )


def _failed(past: Past) -> tuple[dict[str, Ref], list[str]]:
    """Its own failed undos, in the order they ran, and its children that have some."""
    undos: dict[str, Ref] = {}
    below: dict[str, str] = {}
    for _, fields in past.ledger.journal.entries(past.outline.id):
        path, status = fields["step"], fields["status"]
        if "inputs" in fields and fields["type"] == "run":
            undos.clear()  # A retry has registered them afresh.
        elif status == "undone":
            undos.pop(path, None)
            below.pop(path, None)
        elif status == "undo_failed" and "child" in fields:
            below[path] = fields["child"]
        elif status == "undo_failed" and fields.get("undo"):
            undos[path] = fields["undo"]
    depth, found = len(past.outline.header.lineage), dict[str, None]()
    for one in filter(None, (Past.of(past.outlines, id) for id in dict.fromkeys(below.values()))):
        line = [*(id for id, *_ in one.outline.header.lineage), one.outline.id]
        found[line[depth + 1]] = None
    return undos, list(found)


def _memos(past: Past) -> Memos:
    """The steps of an undo that did finish are not repeated."""
    found = past.ledger.memos.all(past.outline.id)
    memos.absorb(found, past.rounds[-1])
    return found


def _to_resume(past: Past) -> list[str]:
    """The children that it will amend, and those that its undos had called."""
    undos, below = _failed(past)

    def unfinished(one: Past) -> Memos:
        found = _memos(one)
        if one is not past:
            return found
        return {at: memo for at, memo in found.items() if undos.keys() & {*memos.around(at)}}

    found = children.to_resume(past, unfinished)
    for child in filter(None, (Past.of(past.outlines, id) for id in below)):
        found += [child.outline.id, *_to_resume(child)]
    return found
