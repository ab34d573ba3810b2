"""Follows the graph from changed symbols to all that depends on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from stretto.skills.code.browse.neighbors import unresolved_uses
from stretto.skills.code.flow.receivers import receivers
from stretto.skills.code.graph.records import Symbol
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.index.records import LocatedEdge
from stretto.skills.code.retrieval.corpus import Corpus
from stretto.skills.code.retrieval.indexes.runtime import symbol_coverage

#: Edges whose source depends on their target.
_USES = (
    *("calls", "instantiates", "references", "inherits", "implements", "overrides"),
    *("reads", "writes", "returns", "type-of", "imports"),
)
#: The walk stops at this many symbols. A change that reaches more needs the whole suite anyway.
MOST = 5000
#: The edges that give their source a value, and how many are followed, as each file is parsed.
_VALUES, _FOLLOWED = ("calls", "instantiates", "reads"), 200


@dataclass(frozen=True, slots=True)
class Affected:
    symbol: str
    path: str
    line: int
    """Where it uses `via`, or where it begins if it is itself changed."""
    distance: int
    edge: str | None
    via: str | None
    guess: bool
    """Whether the way here has an edge that is a guess."""
    coverage: float | None
    """The share of its lines that ran, if a report says."""
    tested: bool
    """Whether a test in the graph reaches the change through it."""


class DependentsWalk:
    """Breadth first, against the direction of use."""

    def __init__(self, reader: Reader, changed: dict[str, Symbol]) -> None:
        self.complete = True
        self._reader, self._files = reader, Corpus(reader).files
        self._symbol = cache(reader.symbol)
        self._frontier = list(changed)
        #: For each symbol: its distance, and the use by which it was reached.
        self._reached: dict[str, tuple[int, LocatedEdge | None]] = dict.fromkeys(changed, (0, None))
        self._uses: dict[str, set[str]] = {}

    def is_test(self, path: str) -> bool:
        return self._files[path].role == "test"

    def step(self, distance: int) -> bool:
        """False once nothing is left to follow."""
        links: list[LocatedEdge] = []
        for id in self._frontier:
            guessed = self._is_guess(id)
            # Two guesses in a row are mostly wrong.
            uses = (use for use in self._users(id) if not (guessed and use.guess))
            links += (use._replace(target=id, guess=guessed or use.guess) for use in uses)
        self._frontier = []
        for link in sorted(links, key=lambda link: link.guess):
            self._uses.setdefault(link.source, set()).add(link.target)
            if link.source not in self._reached:
                if len(self._reached) >= MOST:
                    self.complete = False
                    return False
                self._reached[link.source] = distance, link
                # A use at a file's top level does not make all of its importers dependents.
                if link.source != link.path:
                    self._frontier.append(link.source)
        return bool(self._frontier)

    def _is_guess(self, id: str) -> bool:
        return bool((link := self._reached[id][1]) and link.guess)

    def _users(self, id: str) -> Iterator[LocatedEdge]:
        reader = self._reader
        links = reader.edges_to(id, _USES)
        links += (
            link._replace(source=link.target) for link in reader.edges_from(id, ["decorates"])
        )
        # A call to a base method may land in this one. For a test, that is only its runner's.
        own = self._symbol(id)
        bases = [] if own and self.is_test(own.path) else [id]
        for method in bases:
            for link in reader.edges_from(method, ["overrides"]):
                if link.target not in bases:
                    bases.append(link.target)
                    links += reader.edges_to(link.target, ["calls"])
        guesses, left_out = ([], 0) if self._is_guess(id) else unresolved_uses(reader, id)
        self.complete &= not left_out
        for link in links + guesses:
            user = self._symbol(link.source)
            if user and user.kind == "parameter" and user.parent:
                yield link._replace(source=user.parent)
            elif user and user.id != id:
                yield link

    def affected(self) -> list[Affected]:
        coverage, tested = symbol_coverage(self._reader), self._tested()
        found = []
        for id, (distance, link) in self._reached.items():
            if link:
                where = link.path, link.line, distance, link.kind, link.target, link.guess
                found.append(Affected(id, *where, coverage.get(id), id in tested))
            elif symbol := self._symbol(id):
                start = symbol.path, symbol.span.start_line, 0, None, None, False
                found.append(Affected(id, *start, coverage.get(id), id in tested))
        return found

    def receivers(self) -> list[Affected]:
        """By data flow, from the nearest uses outside the tests."""
        changed = [id for id, (distance, _) in self._reached.items() if not distance]
        uses = (use for id in changed for use in self._reader.edges_to(id, _VALUES))
        followed = list(islice((use for use in uses if not self.is_test(use.path)), _FOLLOWED + 1))
        self.complete &= len(followed) <= _FOLLOWED
        coverage, found = symbol_coverage(self._reader), dict[str, Affected]()
        direct, tested = {*changed, *(use.source for use in followed)}, self._tested()
        for link in sorted(receivers(self._reader, followed), key=lambda link: link.guess):
            if (id := link.source) not in direct and not self.is_test(link.path):
                where = link.path, link.line, 2, "receives", link.target, link.guess
                found.setdefault(id, Affected(id, *where, coverage.get(id), id in tested))
        return list(found.values())

    def _tested(self) -> set[str]:
        symbols = filter(None, map(self._symbol, self._reached))
        pending = [symbol.id for symbol in symbols if self.is_test(symbol.path)]
        tested = set(pending)
        while pending:
            used = self._uses.get(pending.pop(), set()) - tested
            tested |= used
            pending += used
        return tested
