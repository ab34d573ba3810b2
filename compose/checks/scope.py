"""The names that a step may be able to see."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from stretto.compose.nodes import Where

#: Written by a step that may write any key. No real key begins with `$`.
ANY = "$any"


class Loss(NamedTuple):
    """A write that a fan-out drops."""

    #: The fan-out's kind and place.
    kind: str
    where: Where


#: By key. None is a write that is kept, and so makes up for any loss before it.
Losses: TypeAlias = dict[str, Loss | None]


@dataclass
class NameScope:
    """The names added at one level. Entering a level copies nothing."""

    #: Keys of the state.
    names: set[str] = field(default_factory=set)
    parent: "NameScope | None" = None
    #: What a step binds for those inside it, such as `item`. These hide keys of the state.
    bound: set[str] = field(default_factory=set)
    #: Keys that a condition tests with `has`, which nothing need have written.
    tested: set[str] = field(default_factory=set)
    losses: Losses = field(default_factory=dict)
    #: The one of `bound` that an `each` calls its item.
    item: str | None = None

    def child(
        self, names: Iterable[str] = (), *, bound: Iterable[str] = (), tested: Iterable[str] = ()
    ) -> "NameScope":
        return NameScope(set(names), self, set(bound), set(tested))

    def may_have(self, name: str) -> bool:
        return any(
            level.has_own(one) or one in level.bound or one in level.tested
            for level in self._levels()
            for one in (name, ANY)
        )

    def has_key(self, name: str) -> bool:
        """Whether an input or a step is known to give the state this key."""
        return any(level.has_own(name) for level in self._levels())

    def binds(self, name: str) -> bool:
        return any(name in level.bound for level in self._levels())

    def has_item(self, name: str) -> bool:
        """Whether an `each` around here calls its item so."""
        return any(level.item == name for level in self._levels())

    def is_item(self, name: str) -> bool:
        """Whether the innermost step that binds the name does so for its item."""
        return next((one.item == name for one in self._levels() if name in one.bound), False)

    def hides_write(self, name: str) -> bool:
        """Whether the key was written within the step that binds its name."""
        for level in self._levels():
            if level.has_own(name):
                return level.binds(name)
            if name in level.bound:
                break
        return False

    def loss(self, name: str) -> Loss | None:
        """The fan-out that may have dropped the key's last write."""
        return next((one for level in self._levels() for one in level.fates(name)), None)

    def visible(self) -> set[str]:
        """The names to suggest in place of an unknown one."""
        levels = self._levels()
        return {name for level in levels for name in (*level.own(), *level.bound, *level.tested)}

    def has_own(self, name: str) -> bool:
        return name in self.names

    def own(self) -> Iterable[str]:
        return self.names

    def fates(self, name: str) -> Iterable[Loss | None]:
        """This level's writes to a key, newest first: a `Loss`, or None for one that is kept."""
        return [self.losses[name]] if name in self.losses else []

    def _levels(self) -> Iterator["NameScope"]:
        level: NameScope | None = self
        while level:
            yield level
            level = level.parent


@dataclass
class AncestorScope(NameScope):
    """What the ancestors of a `dag` step wrote. Sets of steps are bit masks, to stay cheap."""

    writers: Mapping[str, int] = field(default_factory=dict)
    ancestors: int = 0
    #: For each key that a step of the `dag` loses, its writers in order, and each write's fate.
    history: Mapping[str, Sequence[tuple[int, Loss | None]]] = field(default_factory=dict)

    def has_own(self, name: str) -> bool:
        return bool(self.writers.get(name, 0) & self.ancestors)

    def own(self) -> Iterable[str]:
        return filter(self.has_own, self.writers)

    def fates(self, name: str) -> Iterable[Loss | None]:
        if name not in self.history:
            return [None] if self.has_own(name) else []
        writes = reversed(self.history[name])
        return (fate for index, fate in writes if self.ancestors >> index & 1)
