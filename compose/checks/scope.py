"""The names that a step may be able to see."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

#: Written by a step that may write any key. No real key begins with `$`.
ANY = "$any"


@dataclass
class Scope:
    """The names added at one level. Entering a level copies nothing."""

    names: set[str] = field(default_factory=set)
    parent: "Scope | None" = None

    def child(self, names: Iterable[str] = ()) -> "Scope":
        return Scope(set(names), self)

    def may_have(self, name: str) -> bool:
        return any(level.holds(name) or level.holds(ANY) for level in self._levels())

    def visible(self) -> set[str]:
        """The names to suggest in place of an unknown one."""
        return {name for level in self._levels() for name in level.own()}

    def holds(self, name: str) -> bool:
        return name in self.names

    def own(self) -> Iterable[str]:
        return self.names

    def _levels(self) -> Iterator["Scope"]:
        level: Scope | None = self
        while level:
            yield level
            level = level.parent


@dataclass
class AncestorScope(Scope):
    """What the ancestors of a `dag` step wrote. Sets of steps are bit masks, to stay cheap."""

    writers: Mapping[str, int] = field(default_factory=dict)
    ancestors: int = 0

    def holds(self, name: str) -> bool:
        return bool(self.writers.get(name, 0) & self.ancestors)

    def own(self) -> Iterable[str]:
        return filter(self.holds, self.writers)
