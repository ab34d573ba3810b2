"""How the work that a commit has made due travels, when the task does not run ahead to it."""

from collections.abc import Sequence

from stretto.engine.canvas.compiler import Canvas, Chord, chain_for, link
from stretto.engine.interpreter.moves import End, Fork, Go, Move
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import Due


def sequel_of(strand: Strand, move: Move, own: Sequence[Due]) -> Canvas | None:
    """It takes the task's place, in any chord too. None if no chord is to wait for the work."""
    outline = strand.outline
    if not own:
        return None
    if isinstance(move, Fork) and move.chord:
        return Chord([chain_for(outline, due) for due in own], link(outline, move.join))
    ended_branch = isinstance(move, End) and strand.frame is not None
    if isinstance(move, Go) or (ended_branch and own[0].strand != strand.claim.parent):
        return chain_for(outline, own[0])  # The same strand, or the next in its lane.
    return None
