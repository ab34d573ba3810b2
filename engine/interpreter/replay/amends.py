"""Opens an ended run again, to repeat only its undos that failed. It then ends as it had."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any, TypedDict

from stretto.engine.errors import CannotRewind
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.positions import AMEND, Phase
from stretto.engine.interpreter.replay import children, memos
from stretto.engine.interpreter.replay.memos import Endings, Memos
from stretto.engine.interpreter.replay.owed import owed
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
    amendment = Amendment(past)
    if dismiss and "attention" not in record:
        raise CannotRewind(f"Run {header.id} needs no attention.")
    if not (dismiss or amendment.undos or amendment.children):
        raise CannotRewind(f"Run {header.id} has no failed undo that can be run again.")
    resumes = amendment.to_resume()
    past.ledger.runs.restore(header.id)
    past.ledger.runs.retry(amendment.run(header.round + 1, dismiss=dismiss), resumes)


class Amendment:
    """What a run that is opened again has to do. It may be a child of one that is amending."""

    def __init__(self, past: Past) -> None:
        self._past = past
        #: Its own failed undos, in the order they ran.
        self.undos, below = owed(past)
        depth = len(past.outline.header.lineage)
        found: dict[str, None] = {}
        for one in filter(None, (Past.of(past.outlines, id) for id in below)):
            line = [*(id for id, *_ in one.outline.header.lineage), one.outline.id]
            found[line[depth + 1]] = None
        #: Its children in or below which one has failed.
        self.children = list(found)

    def run(self, round: int, *, dismiss: bool) -> NewRun:
        past = self._past
        header = replace(past.outline.header, round=round, repeats_tolerated=False)
        outline = Outline(header, past.outline.program)
        amends = Amends(
            undos=None if dismiss else past.values.store([[*one] for one in self.undos.items()]),
            children=self.children,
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
            memos=past.ledger.memos.stage(self._memos),
            amends=Cursor({AMEND: amends}).dump(),
        )

    def to_resume(self) -> list[str]:
        """The children that it will amend, and those that its undos had called."""

        def unfinished(one: Past) -> Memos:
            if one is not self._past:
                return _memos(one)
            own = self._memos.items()
            return {at: memo for at, memo in own if self.undos.keys() & {*memos.around(at)}}

        found = children.to_resume(self._past, unfinished)
        for child in filter(None, (Past.of(self._past.outlines, id) for id in self.children)):
            found += [child.outline.id, *Amendment(child).to_resume()]
        return found

    @cached_property
    def _memos(self) -> Memos:
        return _memos(self._past, self.undos)


def _memos(past: Past, undos: Collection[str] = ()) -> Memos:
    """Within these undos, what finished is not repeated, nor what a fallback made up for."""
    found, entries = past.ledger.memos.all(past.outline.id), past.rounds[-1]
    memos.absorb(found, entries)
    endings = Endings(entries)
    for place, failure in memos.failures(entries):
        if steps := [path for path in memos.around(failure.path) if path in undos]:
            if endings.absorbed(failure.path, place, inside=steps[-1]):
                memos.settle_as_failed(found, failure)
            elif f"{steps[-1]}/undo" in memos.around(failure.path):
                memos.unsettle(found, failure)
    return found
