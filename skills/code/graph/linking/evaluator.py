"""Follows trails through a repository's declarations.

An evaluator serves one file, and remembers nothing of any other. So a file's edges depend only on
the keys that it asked for, and never on the order in which files are linked.
"""

from collections.abc import Iterable, Sequence

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.linking.guesses import Guesser
from stretto.skills.code.graph.linking.members import Members
from stretto.skills.code.graph.linking.values import (
    FUNCTIONS,
    MODULES,
    OUTSIDE,
    PROPERTIES,
    VARIABLES,
    Value,
    Values,
)
from stretto.skills.code.graph.modules.families import SYSTEMS
from stretto.skills.code.graph.records import TYPES, Declaration, Lookup, Trail, Unit

_DEEPEST = 60
_MOST = 8


class Evaluator:
    def __init__(self, unit: Unit, lookup: Lookup) -> None:
        self.path = unit.path
        self.system = SYSTEMS[unit.family]
        self.members = Members(self)
        self._guesser = Guesser(self, self.members, unit)
        self.consulted: dict[str, Sequence[Declaration]] = {}
        self._lookup = lookup
        self._trails: dict[Trail, Values] = {}
        self._contents: dict[Value, Values] = {}
        self._depth = 0

    def lookup(self, key: str) -> Sequence[Declaration]:
        found = self.consulted.get(key)
        if found is None:
            found = self._lookup(key)
            if len(found) > 1:
                found = sorted(
                    found, key=lambda each: (each.path, each.symbol, each.kind, each.values)
                )
            self.consulted[key] = found
        return found

    def evaluate(self, trail: Trail) -> Values:
        """Where a trail leads. Imports are followed, but a variable stays a variable."""
        found = self._trails.get(trail)
        if found is None:
            if self._depth > _DEEPEST:
                return ()
            self._trails[trail] = ()  # For a trail that leads back to itself.
            self._depth += 1
            found = self._start(trail[0]) if len(trail) == 1 else self._step(trail)
            self._depth -= 1
            self._trails[trail] = found
        return found

    def namesake(self, trail: Trail) -> str | None:
        """A member with the name that a trail ends in, if it is not known where the trail leads."""
        if trail[-1][0] not in ".:" or trails.SUPER in trail[-2:] or self.evaluate(trail):
            return None
        listed = self.lookup(trails.named_key(self.system.family, trail[-1][1:].partition(" ")[0]))
        return listed[0].symbol if listed else None

    def all(self, some: Iterable[Trail], guess: bool = False) -> Values:
        return distinct(value.marked(guess) for trail in some for value in self.evaluate(trail))

    def meant(self, declarations: Sequence[Declaration]) -> Values:
        """The values of some declarations that share a key."""
        if len(declarations) > 1:
            # One in this very file hides its namesakes, and a definition hides its stubs.
            real = [each for each in declarations if each.kind != "stub"] or declarations
            declarations = [each for each in real if each.path == self.path] or real
            if all(each.kind == "namespace" for each in declarations):
                declarations = declarations[:1]
        found: list[Value] = []
        for each in declarations:
            if each.kind == "import":
                found += self.all(each.values)
            else:
                found.append(Value("declared", each.key, each))
        return tuple(found)

    def contents(self, values: Values) -> Values:
        """Puts what each variable or property holds in its place."""
        if len(values) == 1:
            return self._content(values[0])
        return distinct(inner for value in values for inner in self._content(value))

    def _content(self, value: Value) -> Values:
        declaration = value.declaration
        if declaration is None or value.mode != "declared" or declaration.kind not in _HOLDERS:
            return (value,)
        found = self._contents.get(value)
        if found is None:
            if self._depth > _DEEPEST:
                return ()
            self._contents[value] = ()
            self._depth += 1
            found = self._contents[value] = self.contents(self.all(declaration.values, value.guess))
            self._depth -= 1
        return found

    def _start(self, start: str) -> Values:
        mark, rest = start[0], start[1:]
        if mark == "=":
            declarations = self.lookup(rest)
            return self.meant(declarations) if declarations else (Value("space", rest),)
        if mark == "#":
            return (Value("space", rest),)
        if mark == "~":
            family, name, importer = rest.split("|", 2)
            return self.all(SYSTEMS[family].locate(name, importer, self.lookup))
        return (OUTSIDE,) if mark == "-" else ()

    def _step(self, trail: Trail) -> Values:
        step = trail[-1]
        values = self.contents(self.evaluate(trail[:-1]))
        if step[0] not in ".:":
            return distinct(
                found.marked(value.guess) for value in values for found in self._take(value, step)
            )
        found = distinct(
            member.marked(value.guess)
            for value in values
            for member in self.members.of(value, step)
        )
        if found or trails.SUPER in trail[-2:] or not all(map(_may_have_more, values)):
            return found
        return () if not values and self._is_injected(trail[:-1]) else self._guesser.member(trail)

    def _is_injected(self, trail: Trail) -> bool:
        """Whether it ends at a member which a known class does not declare.

        A metaclass or the like then made it at run time, so its type is likely made too, as a
        proxy's is, and a namesake of its methods in the source says little.
        """
        if len(trail) == 1 or trail[-1][0] != "." or self.evaluate(trail):
            return False
        owners = self.contents(self.evaluate(trail[:-1]))
        return bool(owners) and all(
            each.mode == "declared" and each.kind in TYPES for each in owners
        )

    def _take(self, value: Value, step: str) -> Values:
        declaration = value.declaration
        if step in (trails.LIST_OF, trails.MAP_OF):
            return (value._replace(within=value.within + step),)
        if value.within:
            opens = step == trails.INDEX or (
                step == trails.EACH and value.within[-1] == trails.LIST_OF
            )
            return (value._replace(within=value.within[:-1]),) if opens else ()
        if declaration is None:
            if step in (trails.INDEX, trails.EACH):
                return ()  # A library's container may hold anything.
            return (OUTSIDE,) if step in (trails.CALL, trails.SUPER) else (value,)
        if step == trails.CLASS:
            return (value._replace(mode="declared"),)
        if step == trails.SUPER:
            return (value._replace(mode="super"),)
        if value.mode == "instance":
            if step == trails.INSTANCE:
                return (value,)
            method = _PROTOCOL.get(step)
            return self._results(self.members.of(value, method)) if method else ()
        if declaration.kind == "type" and declaration.values:
            return self.contents(self.all(declaration.values))
        if step == trails.INSTANCE or (step == trails.CALL and declaration.kind in TYPES):
            return (value._replace(mode="instance"),)
        return self._results(self.callable(value)) if step == trails.CALL else ()

    def callable(self, value: Value) -> Values:
        """What is called in a value's place: a CommonJS module's export, or else the value."""
        if value.kind in MODULES:
            return self.contents(self.meant(self.lookup(f"{value.key}.default")))
        return (value,)

    def _results(self, functions: Values) -> Values:
        returned = (each.declaration for each in functions if each.kind in FUNCTIONS)
        return self.contents(self.all(trail for each in returned if each for trail in each.values))


_HOLDERS = VARIABLES | PROPERTIES
_PROTOCOL = {trails.CALL: ":__call__", trails.INDEX: ":__getitem__"}


def _may_have_more(value: Value) -> bool:
    """Whether a subclass or a decorator may give a value members that were not found."""
    return value.mode == "instance" or (value.mode == "declared" and value.kind in FUNCTIONS)


def distinct(values: Iterable[Value]) -> Values:
    return tuple(dict.fromkeys(values))[:_MOST]
