"""What a step of a `dag` sees as it begins: its ancestors' writes, and what led to it.

A step that had to look through many ancestors leaves its *view* in its outcome: by key, the ref of
what they came to, or None if they wrote nothing. Its descendants then look no further back.
"""

from collections.abc import Mapping

from stretto.compose.nodes import Dag
from stretto.engine.interpreter.fans import Fan, Outcome
from stretto.engine.interpreter.positions import Frame
from stretto.engine.interpreter.reads import keys_read
from stretto.engine.interpreter.state import Writes
from stretto.engine.interpreter.steps import fanout, vertex
from stretto.engine.interpreter.steps.ancestry import EVERY_STEP, AncestorSearch, ancestry_of
from stretto.engine.interpreter.strand import Strand, View
from stretto.engine.ledger.values import Ref

#: In a view: it has every key that was written.
_WHOLE = "$whole"
#: A view is left after a look through so many outcomes, and one more for each hundred bytes of it.
LONG_LOOK = 16


def inherit(strand: Strand, frame: Frame, node: Dag, fan: Fan) -> None:
    cursor, keys = strand.cursor, _keys_needed(strand, frame, node)
    outcomes = ancestry_of(node).find(fan, frame.number, _searches(strand, frame, node, keys))
    seen = _show(strand, frame, node, outcomes, keys)
    size = sum(len(name) + len(ref) for name, ref in seen.items())
    if len(outcomes) >= LONG_LOOK + size // 100 and not cursor.early:
        cursor.view = {**dict.fromkeys([_WHOLE] if keys is None else keys), **seen}
    cursor.undeclared, cursor.early = "", False
    ran = {visit: outcome for visit, outcome in outcomes.items() if not outcome.skipped}
    fanout.follow(strand, vertex.leading(node, frame.number, ran))
    if node.routed:
        cursor.frames[frame.path] = vertex.arrival(node, frame.number, ran)


def _show(
    strand: Strand, frame: Frame, node: Dag, outcomes: Mapping[int, Outcome], keys: set[str] | None
) -> dict[str, Ref]:
    """Puts the writes in its state, and returns what they come to."""
    base: View = {}
    writes: Writes = {}
    for visit, outcome in outcomes.items():
        if outcome.view and ancestry_of(node).sums_up(visit, frame.number):
            view = outcome.view
            base = dict(view) if _WHOLE in view else base | view
            writes = {} if _WHOLE in view else {k: writes[k] for k in writes.keys() - view.keys()}
        for name, refs in outcome.writes.items():
            writes.setdefault(name, []).extend(refs)
    state = strand.state
    seeds = {name: ref for name, ref in base.items() if ref and (keys is None or name in keys)}
    state.seed_refs(seeds)
    state.write({k: refs for k, refs in writes.items() if keys is None or k in keys}, own=False)
    seen = state.unsaved_values()
    if folded := {name: seen[name] for name in _users_keys(strand) if name in seen}:
        strand.note(frame.path, "folded", folded)
    return seen


def _users_keys(strand: Strand) -> list[str]:
    """Those with a user's reducer. Only here can what it makes of a key reach the journal."""
    return [name for name, reducer in strand.state.reducers.items() if not reducer.start]


def _keys_needed(strand: Strand, frame: Frame, node: Dag) -> set[str] | None:
    """None for all."""
    own = node.vertex(frame.number)
    conditions = [own.when, *(edge.when for edge in own.edges)]
    keys = keys_read(strand, frame.block, filter(None, conditions))
    # A branch that an earlier release opened does not know what is undeclared.
    if keys is None or not strand.cursor.undeclared:
        return None
    return keys.union(_users_keys(strand))


def _searches(
    strand: Strand, frame: Frame, node: Dag, keys: set[str] | None
) -> list[AncestorSearch]:
    own, ancestry = node.index(frame.number), ancestry_of(node)

    def for_key(key: str) -> AncestorSearch:
        replaces = key != _WHOLE and key not in strand.state.reducers

        def suffices(visit: int, one: Outcome) -> bool:
            is_in_view = key in one.view or _WHOLE in one.view
            return (replaces and key in one.writes) or (
                is_in_view and ancestry.sums_up(visit, frame.number)
            )

        among = EVERY_STEP
        if key != _WHOLE:
            among = ancestry.writers.get(key, 0) | int(strand.cursor.undeclared, 16)
        return AncestorSearch(among, suffices, 1 if replaces else LONG_LOOK + 1)

    minds_its_way = own in node.handlers or strand.outline.flow.allowed_compositions is not None
    return [
        *map(for_key, [_WHOLE] if keys is None else keys),
        AncestorSearch(ancestry.mask([own]), lambda _, one: bool(one.earlier and not one.skipped)),
        *(
            AncestorSearch(ancestry.mask([source]), lambda _, one: not one.skipped)
            for source in (ancestry.sources[own] if minds_its_way else ())
        ),
    ]
