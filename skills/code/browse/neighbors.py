"""What the graph joins to a symbol."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Literal

from stretto.skills.code.browse.definitions import SymbolDefinition, resolve

if TYPE_CHECKING:
    from stretto.skills.code.index.reader import Reader
    from stretto.skills.code.index.records import LocatedEdge

Direction = Literal["in", "out", "both"]
#: Gives a symbol's edges, each with its far end.
_Step = Callable[[str], Iterator[tuple["LocatedEdge", str]]]
_CALLS = ("calls", "instantiates")
#: With more unresolved uses than this, a name is common, and few of them mean any one member.
_MOST_UNRESOLVED = 20
_UNRESOLVED = ("calls", "references")


@dataclass(frozen=True, slots=True)
class Neighbor:
    """An edge, and the symbol that it leads to. `path` and `line` are where it is written."""

    source: str
    kind: str
    target: str
    path: str
    line: int
    #: Whether it, or an edge on the way to it, is a guess.
    guess: bool
    hops: int
    symbol: SymbolDefinition


@dataclass(frozen=True, slots=True)
class Neighborhood:
    #: All that have the name.
    symbols: list[SymbolDefinition]
    neighbors: list[Neighbor]
    truncated: bool
    #: How many more uses have the name, on objects of unknown type. They are too many to list.
    unresolved: int


def neighbors(
    reader: "Reader",
    name: str,
    *,
    direction: Direction = "both",
    kinds: Collection[str] = (),
    hops: int = 1,
    guesses: bool = True,
    limit: int = 50,
) -> Neighborhood:
    """The nearest first and, among those, the certain before the guessed."""

    def step(id: str) -> Iterator[tuple["LocatedEdge", str]]:
        if direction != "out":
            yield from ((link, link.source) for link in reader.edges_to(id, kinds))
        if direction != "in":
            yield from ((link, link.target) for link in reader.edges_from(id, kinds))

    unresolved = () if direction == "out" else kinds or _UNRESOLVED
    return _around(reader, name, step, unresolved, hops, guesses, limit)


def callers(
    reader: "Reader", name: str, *, hops: int = 1, guesses: bool = True, limit: int = 50
) -> Neighborhood:
    """A call of a method that this one overrides may reach it too, so it counts as a guess."""

    def step(id: str) -> Iterator[tuple["LocatedEdge", str]]:
        methods = [id]
        for method in methods:
            for link in reader.edges_to(method, _CALLS):
                if method == id:
                    yield link, link.source
                elif link.source != id:  # Leave out its own call of `super`.
                    yield link._replace(guess=True), link.source
            bases = (link.target for link in reader.edges_from(method, ["overrides"]))
            methods += [base for base in bases if base not in methods]

    return _around(reader, name, step, ["calls"], hops, guesses, limit)


def unresolved_uses(
    reader: "Reader", id: str, kinds: Collection[str] = _UNRESOLVED
) -> tuple[list["LocatedEdge"], int]:
    """Guesses at a member's uses by its name alone or, if they are too many, only their number."""
    from stretto.skills.code.syntax.language import language_of

    symbol = reader.symbol(id)
    if symbol is None or symbol.kind not in ("method", "property", "field"):
        return [], 0
    namesakes = [one for one in reader.symbols_named(symbol.name) if one.name == symbol.name]
    families = {one.id: (it := language_of(one.path)) and it.family for one in namesakes}
    uses = reader.unresolved(other for other in families if families[other] == families[id])
    found = [one._replace(target=id) for one in uses if one.kind in kinds]
    return (found, 0) if len(found) <= _MOST_UNRESOLVED else ([], len(found))


def _around(
    reader: "Reader",
    name: str,
    step: _Step,
    unresolved: Collection[str],
    hops: int,
    guesses: bool,
    limit: int,
) -> Neighborhood:
    left_out = dict[str, int]()

    def further(id: str) -> Iterator[tuple["LocatedEdge", str]]:
        links, left_out[id] = unresolved_uses(reader, id, unresolved)
        return chain(step(id), ((link, link.source) for link in links))

    starts = resolve(reader, name)
    walk = _walk(reader, [one.id for one in starts], further, hops, guesses)
    found = list(islice(walk, limit + 1))
    symbols = [SymbolDefinition.of(reader, one) for one in starts]
    return Neighborhood(symbols, found[:limit], len(found) > limit, sum(left_out.values()))


def _walk(
    reader: "Reader", starts: list[str], step: _Step, hops: int, guesses: bool
) -> Iterator[Neighbor]:
    frontier = dict.fromkeys(starts, False)
    reached, told = set(starts), set[tuple[str, str, str, int]]()
    for hop in range(1, hops + 1):
        steps = [
            (link.guess or doubtful, link, other)
            for id, doubtful in frontier.items()
            for link, other in step(id)
            if guesses or not link.guess
        ]
        frontier = {}
        for guess, link, other in sorted(steps, key=lambda one: one[0]):
            if link[:4] in told or not (symbol := reader.symbol(other)):
                continue
            told.add(link[:4])
            if other not in reached:
                reached.add(other)
                frontier[other] = guess
            far = SymbolDefinition.of(reader, symbol)
            yield Neighbor(
                link.source, link.kind, link.target, link.path, link.line, guess, hop, far
            )
