"""The code that is handed a symbol's values, although it does not use the symbol itself."""

from collections.abc import Iterator, Sequence

from stretto.skills.code.flow.program import LinkedTrees
from stretto.skills.code.flow.steps import VariableDefinition
from stretto.skills.code.flow.values import Carrier, call_taking, function_around
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.index.records import LocatedEdge
from stretto.skills.code.syntax.shapes import name_of


def receivers(reader: Reader, uses: Sequence[LocatedEdge]) -> Iterator[LocatedEdge]:
    """Follows each use's value through the function that it is in.

    Gives an edge to the used symbol from each function that is then called with the value, and
    from each reader of a field or a global that is set to it.
    """
    program = LinkedTrees(reader)
    for use in uses:
        start = program.expression(use)
        reached: list[Carrier] = [start] if start else []
        seen = set(reached)
        for carrier in reached:
            node = carrier.node if isinstance(carrier, VariableDefinition) else carrier
            if isinstance(carrier, VariableDefinition):
                for stored in program.targets(name_of(node), "writes"):
                    for read in reader.edges_to(stored.target, ["reads"]):
                        guess = use.guess or stored.guess or read.guess
                        yield read._replace(target=use.target, guess=guess)
            elif call := call_taking(node):
                for called in program.targets(name_of(call), "calls"):
                    guess = use.guess or called.guess
                    yield called._replace(source=called.target, target=use.target, guess=guess)
            following = program.flow(function_around(node)).following(carrier)
            reached += (fresh := [each for each in following if each not in seen])
            seen.update(fresh)
