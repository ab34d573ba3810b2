"""Turns one file's references into edges, and tells when that must be done again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from stretto.skills.code.graph.linking.edges import satisfied, targets
from stretto.skills.code.graph.linking.evaluator import Evaluator
from stretto.skills.code.graph.records import (
    CodeEdge,
    Declaration,
    EdgeKind,
    Linked,
    Lookup,
    Trail,
    Unit,
)


def link(unit: Unit, lookup: Lookup) -> Linked:
    """A file's edges, which depend on nothing but the unit and the answers of `lookup`."""
    evaluator = Evaluator(unit, lookup)
    known: dict[tuple[str, Trail], list[tuple[EdgeKind, str, bool]]] = {}
    edges: dict[tuple[str, EdgeKind, str, int, int], bool] = {}
    unresolved: dict[CodeEdge, None] = {}
    implemented = set[tuple[str, str]]()
    for source, use, trail, line, column in unit.references:
        if use == "satisfies":
            for type, interface, method in satisfied(evaluator, trail):
                edges[source, "overrides", method, line, column] = True
                if (type, interface) not in implemented:
                    implemented.add((type, interface))
                    edges[type, "implements", interface, line, column] = True
            continue
        found = known.get((use, trail))
        if found is None:
            found = known[use, trail] = targets(evaluator, use, trail)
        if namesake := evaluator.namesake(trail):
            how: EdgeKind = "calls" if use.startswith("calls") else "references"
            unresolved[CodeEdge(source, how, namesake, line, column, True)] = None
        for kind, target, guess in found:
            if kind == "decorates":
                edge: tuple[str, EdgeKind, str, int, int] = target, kind, source, line, column
            else:
                edge = source, kind, target, line, column
            edges[edge] = guess and edges.get(edge, True)
    made = tuple(CodeEdge(*edge, guess) for edge, guess in edges.items())
    return Linked(made, frozenset(evaluator.consulted), tuple(unresolved))


def changed_keys(old: Iterable[Declaration], new: Iterable[Declaration]) -> set[str]:
    """The keys whose answers change when some files' declarations are replaced."""
    return {declaration.key for declaration in set(old) ^ set(new)}


class Declarations:
    """A `Lookup` in memory."""

    def __init__(self, declarations: Iterable[Declaration]) -> None:
        self._by_key: dict[str, list[Declaration]] = defaultdict(list)
        for declaration in declarations:
            self._by_key[declaration.key].append(declaration)

    def __call__(self, key: str) -> Sequence[Declaration]:
        return self._by_key.get(key, ())
