"""Repeats the failed undos of a run that had ended: its own, and then each child's."""

from stretto.engine.failure import CANCELLED, Failure
from stretto.engine.interpreter import undo
from stretto.engine.interpreter.moves import End, Move, StartChild
from stretto.engine.interpreter.positions import Phase
from stretto.engine.interpreter.replay.amends import Amendment, Amends
from stretto.engine.interpreter.replay.owed import DISMISSED
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.interpreter.strand import Strand


def run(strand: Strand, phase: Phase) -> Move:
    amends: Amends = strand.cursor.frames[phase.path]
    # Undoing always runs to its end, and the run's own end is settled.
    strand.commit["joined"] = strand.commit["stopped"] = True
    ref, amends["undos"] = amends["undos"], None
    if records := ref and strand.values.load(ref):
        return undo.fork(strand, phase, records)
    while amends["children"]:
        if past := Past.of(strand.outlines, amends["children"].pop(0)):
            child = Amendment(past).run(strand.outline.header.round, dismiss=amends["dismiss"])
            child.parent, child.caller = strand.outline.id, strand.claim.strand
            return StartChild(phase, child)
    if amends["dismiss"]:
        strand.note("", DISMISSED, {})
    if amends["status"] == CANCELLED:
        return End(failure=Failure(CANCELLED, ""))
    return End(amends["result"], Failure(**failure) if (failure := amends["failure"]) else None)
