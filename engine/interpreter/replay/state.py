"""The state as a step left it, rebuilt from the writes in the journal."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from stretto.compose.nodes import Dag
from stretto.compose.reducers import BUILT_IN, REPLACE
from stretto.engine.interpreter.positions import STRANDS, Position, frames, strand_of
from stretto.engine.interpreter.replay.past import Entry, Past
from stretto.engine.ledger.journal import writes_in
from stretto.engine.ledger.records import parse
from stretto.engine.ledger.values import Ref


def state_after(past: Past, at: str) -> dict[str, Any]:
    """In a branch, that is the state at the fork with the branch's own writes."""
    entries, last = past.find(at)
    declared = past.outline.flow.reducers
    reducers = {key: BUILT_IN.get(name) for key, name in declared.items() if name != REPLACE}
    whole: dict[str, Ref] = dict(entries[0].data)
    updates: defaultdict[str, list[Ref]] = defaultdict(list)
    for entry in _seen(past, entries[1 : last + 1]):
        for name, refs in writes_in(entry.fields).items():
            if name not in reducers:
                whole[name] = refs[-1]
            elif reducers[name]:
                updates[name] += past.values.unbundle(refs)
        outright = entry.data if entry.status == "folded" else entry.fields.get("outright", "{}")
        for name, ref in (parse(outright) if isinstance(outright, str) else outright).items():
            whole[name], updates[name] = ref, []

    state = {name: past.values.load(ref) for name, ref in whole.items()}
    for name, reducer in reducers.items():
        if reducer and reducer.start:
            start = state[name] if name in state else reducer.start()
            state[name] = reducer.fold(start, [past.values.load(ref) for ref in updates[name]])
    return {name: state[name] for name in sorted(state) if not name.startswith("$")}


def _seen(past: Past, entries: list[Entry]) -> Iterator[Entry]:
    """Those that the last of them sees, in the order they apply."""
    position = past.outline.resolve(entries[-1].path)
    undo = next((frame for frame in frames(position) if frame.kind == "undo"), None)
    strands = _strands(position)
    if undo and not past.outline.is_function:  # It sees the state just after its step.
        ends = (n for n, one in enumerate(entries) if one.path == undo.owner.path)
        yield from _seen(past, entries[: max(ends) + 1])
        strands = strands[strands.index(undo.path) :]
    by_strand: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_strand[strand_of(entry.path)].append(entry)
    for strand in strands:
        yield from by_strand[strand]


def _strands(position: Position) -> list[str]:
    """Outermost first, with a `dag` step's ancestors before it."""
    strands = [""]
    for frame in reversed([frame for frame in frames(position) if frame.kind in STRANDS]):
        if frame.kind == "node" and isinstance(dag := frame.owner.node, Dag):
            strands += [frame.owner.enter("node", n).path for n in dag.ancestors(frame.number)]
        strands.append(frame.path)
    return strands
