"""A plan's undos are paid for from the budget, so their estimates are set aside with their steps.

That is a *pledge*. It lasts until the undo draws on it, or the run ends.
"""

from collections.abc import Iterator

from stretto.compose import nodes
from stretto.engine.calls.attempt import Wait
from stretto.engine.calls.guards.shortfall import refusal
from stretto.engine.failure import Failure, StepFailed
from stretto.engine.interpreter import undo
from stretto.engine.interpreter.moves import Postponed
from stretto.engine.interpreter.positions import Frame, Step, frames
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.budgets import accounts_of
from stretto.engine.ledger.permits import Blocked
from stretto.engine.ledger.records import Freedom, nanos

#: How many seconds to wait when only the reservations of running calls are in the way.
_AGAIN_AFTER = 0.1


def make(strand: Strand, position: Step | Frame) -> None:
    """For each planned step that begins here. Raises `StepFailed` if a budget has no room."""
    outline = strand.outline
    for step in _beginning(position):
        if step.node.undo and outline.chooser(step) and outline.freedom(step) is not Freedom.ALL:
            _pledge(strand, step)


def _beginning(position: Step | Frame) -> Iterator[Step]:
    around = [frame.owner for frame in frames(position)]
    steps = [position, *around] if isinstance(position, Step) else around
    return (step for step in reversed(steps) if step.first().path == position.path)


def _pledge(strand: Strand, step: Step) -> None:
    header = strand.outline.header
    accounts = accounts_of(header, strand.worker.settings)
    if not any("limit" in account for account in accounts):
        return
    amounts = _estimate(strand, step.node.undo)
    try:
        shortfall = strand.ledger.budgets.pledge(strand.fence, accounts, amounts, step.path)
    except Blocked as blocked:
        raise Postponed(Wait(f"limit:{blocked.limit}", _AGAIN_AFTER)) from None
    if shortfall:
        spent = refusal(header, undo.title(step), amounts, shortfall)
        raise StepFailed(Failure("quota", spent.message, type="Spent", spent=spent.run))


def _estimate(strand: Strand, block: nodes.Block) -> dict[str, int]:
    """Of one call of each skill in it. Whatever else it spends needs room at that time."""
    skills = strand.ledger.catalog.read().skills
    names = (node.skill for node in nodes.walk(block) if isinstance(node, nodes.SkillStep))
    estimates = [one for name in names if name in skills and (one := skills[name].estimate)]
    return {
        "tokens": sum(int(one["tokens"]) for one in estimates),
        "usd": sum(nanos(one["usd"]) for one in estimates),
    }
