"""The child runs that a retry will resume. Without its past, one would start from scratch."""

from collections.abc import Callable, Iterator
from uuid import NAMESPACE_OID, uuid5

from stretto.engine.errors import CannotRewind
from stretto.engine.interpreter.replay.memos import Memos, around
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.ledger.records import identity, parse
from stretto.engine.ledger.reports import CALLS, GOOD


def child_id(parent: str, step: str) -> str:
    """Of the run that a step calls. `step` is its `identity`."""
    return uuid5(NAMESPACE_OID, f"{parent}/{step}").hex


def to_resume(top: Past, memos_of: Callable[[Past], Memos]) -> list[str]:
    """Their IDs, at any depth. `memos_of` gives the memos with which a run would be retried.

    Raises `CannotRewind` if one is gone whose work would be done again.
    """
    began, worked = _traces(top)

    def below(parent: Past, prefix: str) -> Iterator[str]:
        for path, memo in memos_of(parent).items():
            id = child_id(parent.outline.id, identity(path, memo.get("generation", 0)))
            if memo.get("settled") or id not in began:
                continue
            if child := Past.of(top.outlines, id):
                yield id
                yield from below(child, f"{prefix}{path}/call/")
            elif prefix + path in worked:
                raise CannotRewind(
                    f"Run {top.outline.id} cannot be retried: its child run {id}, called by step "
                    f"{prefix}{path}, has left Redis, so the steps that it finished would run "
                    "again. If they may, fork the run from the step before, or submit it again."
                )

    return list(below(top, "")) if began else []


def _traces(top: Past) -> tuple[set[str], set[str]]:
    """From its journal: the runs below it that began, and the paths under which work was done."""
    began: set[str] = set()
    worked: set[str] = set()
    for fields in top.journal:
        if fields["type"] == "step" and "child" in fields:
            began.add(fields["child"])
            data = parse(fields["data"])
            is_call = data["kind"] in CALLS or "skill" in data
            if is_call and fields["status"] in GOOD:
                worked.update(around(fields["step"]))
    return began, worked
