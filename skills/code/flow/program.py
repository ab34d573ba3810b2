"""Joins syntax trees by the graph's edges, so that a value can be followed from file to file."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache

from stretto.skills.code.flow.control import LANGUAGES
from stretto.skills.code.flow.steps import VariableDefinition
from stretto.skills.code.flow.values import ValueFlow, is_function
from stretto.skills.code.graph.extract import extract
from stretto.skills.code.graph.link import Declarations, link
from stretto.skills.code.graph.records import CALLABLES, Symbol
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.index.records import LocatedEdge
from stretto.skills.code.syntax.shapes import bare, name_of, parameters_of
from stretto.skills.code.syntax.tree import AstNode, Tree, parse


class LoneFile:
    """Answers as an index's reader does, for one file that is in none, such as a patch's result."""

    def __init__(self, path: str, source: bytes) -> None:
        self.source: Callable[[str], bytes] = lambda _: source
        self._facts = cache(lambda: extract(path, source))
        self.edges_in = cache(self._link)

    def symbols_in(self, path: str) -> Sequence[Symbol]:
        return self._facts().symbols

    def edges_to(self, id: str, kinds: Collection[str]) -> list[LocatedEdge]:
        return [e for e in self.edges_in(self._facts().path) if e.target == id and e.kind in kinds]

    def _link(self, path: str) -> list[LocatedEdge]:
        linked = link(self._facts().unit, Declarations(self._facts().declarations))
        return [LocatedEdge(*edge, path) for edge in linked.edges]


class LinkedTrees:
    """It reads a file only when asked about it, and only if `admits` its path."""

    def __init__(
        self, graph: Reader | LoneFile, admits: Callable[[str], bool] = lambda _: True
    ) -> None:
        self._graph, self._admits = graph, admits
        self.tree = cache(self._parse)
        self.flow = cache(ValueFlow)
        self._edges_to = cache(lambda id, kind: graph.edges_to(id, [kind]))
        self._edges = cache(self._edges_in)
        self._functions = cache(self._functions_in)

    def _parse(self, path: str) -> Tree | None:
        tree = parse(path, self._graph.source(path)) if self._admits(path) else None
        return tree if tree and tree.language.name in LANGUAGES else None

    def expression(self, edge: LocatedEdge) -> AstNode | None:
        """What makes an edge: the whole of `a.b(c)` for one at `b`."""
        if not (tree := self.tree(edge.path)):
            return None
        node = name = tree.at(tree.lines.byte(edge.line, edge.column))
        while node.parent and name_of(node.parent) == name:
            node = node.parent
        return node

    def targets(self, name: AstNode, kind: str) -> list[LocatedEdge]:
        """The edges that a name makes."""
        _, line, column = name.tree.lines.position(name.start)
        return self._edges(name.tree.path).get((kind, line, column), [])

    def calls_of(self, function: AstNode) -> Iterator[AstNode]:
        for id, defined in self._functions(function.tree.path).items():
            if defined == function:
                yield from filter(None, map(self.expression, self._edges_to(id, "calls")))

    def callees(self, call: AstNode) -> Iterator[tuple[AstNode, bool]]:
        """The functions that may run, overriding ones too, each with whether it is a guess."""
        found = {edge.target: edge.guess for edge in self.targets(name_of(call), "calls")}
        for id in (ids := list(found)):
            overriding = {edge.source for edge in self._edges_to(id, "overrides")}
            ids += sorted(overriding.difference(ids))
            if function := self._functions(id.rpartition("::")[0]).get(id):
                yield function, found.get(id, True)

    def receiving(
        self, function: AstNode, call: AstNode, argument: AstNode
    ) -> list[VariableDefinition]:
        """The parameters that an argument may become."""
        patterns = _patterns_for(function, call.role("arguments"), argument)
        every = self.flow(function).parameters
        return [each for each in every if any(pattern.holds(each.node) for pattern in patterns)]

    def _edges_in(self, path: str) -> dict[tuple[str, int, int], list[LocatedEdge]]:
        found = defaultdict[tuple[str, int, int], list[LocatedEdge]](list)
        for edge in self._graph.edges_in(path):
            found[edge.kind, edge.line, edge.column].append(edge)
        return found

    def _functions_in(self, path: str) -> dict[str, AstNode]:
        found = {}
        for symbol in self._graph.symbols_in(path):
            if symbol.kind in CALLABLES and (tree := self.tree(path)):
                node: AstNode | None = tree.at(symbol.name_span.start_byte)
                while node and node.start >= symbol.span.start_byte:
                    if is_function(function := bare(node.one("value") or node)):
                        found[symbol.id] = function
                        break
                    node = node.parent
        return found


def _patterns_for(
    function: AstNode, arguments: list[AstNode], argument: AstNode
) -> Sequence[AstNode]:
    slots = parameters_of(function)
    # Python's `self` and `cls` are not among the arguments, nor is TypeScript's `this`.
    if slots and slots[0][0].text in {"self", "cls", "this"} - {arguments[0].text}:
        del slots[0]
    patterns, rest = [one for one, _ in slots], [one for one, variadic in slots if variadic]
    if argument.kind == "keyword":
        name = "".join(each.text for each in argument.role("name"))
        return [each for each in patterns if each.text == name] or rest[-1:]
    place = min(arguments.index(argument), patterns.index(rest[0]) if rest else len(patterns))
    return patterns[place : None if argument.kind == "spread" else place + 1]
