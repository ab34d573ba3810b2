"""Scopes, what is bound in them, and what is left to read there. All last for one file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from stretto.skills.code.graph.records import Trail
from stretto.skills.code.graph.trails import extend
from stretto.skills.code.syntax.tree import AstNode


@dataclass(eq=False, slots=True)
class Binding:
    """One way in which a name gets a value. It is reduced to trails once all names are known."""

    scope: "LexicalScope"
    """Where its expressions are read."""
    value: AstNode | None = None
    steps: tuple[str, ...] = ()
    """Taken from the value, as when it is unpacked or looped over."""
    type: AstNode | None = None
    trails: tuple[Trail, ...] | None = None
    site: AstNode | None = None
    """What makes the binding, which holds from that node's end. None if it always holds."""
    entry: "PendingDeclaration | None" = None
    imported: bool = False

    def then(self, *steps: str) -> "Binding":
        """The value that lies some steps further."""
        if self.trails is not None:
            return Binding(self.scope, trails=extend(self.trails, *steps))
        return Binding(self.scope, self.value, (*self.steps, *steps))


@dataclass(eq=False, slots=True)
class PendingDeclaration:
    """A declaration whose expressions are not yet trails."""

    key: str
    symbol: str
    kind: str
    values: list[Binding] = field(default_factory=list)
    bases: list[Binding] = field(default_factory=list)
    arity: tuple[int, int] | None = None


@dataclass(eq=False, slots=True)
class LexicalScope:
    kind: Literal["module", "namespace", "class", "function", "block"]
    parent: "LexicalScope | None"
    symbol: str
    """The symbol that code here belongs to."""
    prefix: str
    """The names that lead here from the top of the file, each followed by a dot."""
    key: str = ""
    """The holder of what is declared here. Functions and blocks have none."""
    entry: PendingDeclaration | None = None
    itself: Binding | None = None
    """In a class, the class."""
    closed: bool = True
    """False for a class that may have members that this file does not show."""
    receiver: str = ""
    """In a method, the parameter that is the instance."""
    names: dict[str, list[Binding]] = field(default_factory=dict)
    outer: dict[str, "LexicalScope"] = field(default_factory=dict)
    """Names declared `global` or `nonlocal`, and where they live."""
    wildcards: list[Trail] = field(default_factory=list)

    def inner(self, kind: Literal["function", "block"]) -> "LexicalScope":
        """An unnamed scope within this one."""
        return LexicalScope(kind, self, self.symbol, self.prefix)

    def chain(self) -> Iterator["LexicalScope"]:
        scope: LexicalScope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def nearest(self, *kinds: str) -> "LexicalScope":
        """The innermost scope of these kinds, or else the module."""
        return next(each for each in self.chain() if each.kind in kinds or each.parent is None)

    def bind(self, name: str, binding: Binding) -> None:
        self.names.setdefault(name, []).append(binding)

    def holder_of(self, name: str) -> "LexicalScope | None":
        """The scope that has bound a name so far, leaving out the classes around this one."""
        for scope in self.chain():
            if name in scope.names and (scope is self or scope.kind != "class"):
                return scope
        return None

    def entry_of(self, name: str) -> PendingDeclaration | None:
        """What a name has been declared as so far, unless it is imported or a local variable."""
        holder = self.holder_of(name)
        entry = holder.names[name][-1].entry if holder else None
        return entry if entry and entry.kind != "import" else None


class Visit(NamedTuple):
    """A node that is still to be read."""

    node: AstNode
    scope: LexicalScope
    use: str = "reads"
    """What a name in it would be used for."""
    source: str = ""
    """The symbol that uses it, if that is not the scope's."""


def visits(
    nodes: Iterable[AstNode], scope: LexicalScope, use: str = "reads", source: str = ""
) -> list[Visit]:
    return [Visit(node, scope, use, source) for node in nodes]
