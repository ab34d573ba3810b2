"""The built-in reducers: how a write meets the value that its key already has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from itertools import chain
from typing import Any

from stretto.compose.tagged import EXACT, WholeNumber, is_unset, json_type, tag, untag

REPLACE = "replace"


@dataclass(frozen=True, slots=True)
class Reducer:
    """Folds a batch of updates at once, so that many appends cost one copy."""

    fold: Callable[[Any, Sequence[Any]], Any]
    #: The value before the first write. Without one, the first write is taken as it is.
    start: Callable[[], Any] | None = None
    #: The JSON types of the value and of one update, if they are restricted.
    value_types: tuple[type, ...] = ()
    takes: tuple[type, ...] = ()
    #: Whether the value grows with each write, so that only the update should be stored.
    grows: bool = False

    def accepts(self, update: Any) -> bool:
        return not self.takes or json_type(update) in self.takes

    @classmethod
    def of(cls, function: Callable[[Any, Any], Any]) -> "Reducer":
        """Wrap a user's `function(current, update)`."""
        return cls(lambda value, updates: reduce(function, updates, value))


def _merge(value: dict[str, Any], updates: Sequence[dict[str, Any]]) -> dict[str, Any]:
    if {str}.issuperset(map(type, chain(value, *updates))):  # No key has a tag.
        merged = dict(value)
        for update in updates:
            merged.update(update)
        return merged
    # A dict keeps the first of two equal keys, and so its tag. Here the key goes with its value.
    entries: dict[str, tuple[str, Any]] = {}
    for mapping in (value, *updates):
        for key, item in mapping.items():
            if not (key in entries and is_unset(key)):
                entries[key] = key, item
    return dict(entries.values())


def _add(value: Any, updates: Sequence[Any]) -> Any:
    total = untag(value)
    # Not sum(): from Python 3.12 it compensates, so its result would depend on the batching.
    for update in map(untag, updates):
        if {type(total), type(update)} == {Decimal, float}:
            raise TypeError("a decimal cannot be added to a float without losing its exactness")
        total = (
            EXACT.add(total, update) if Decimal in (type(total), type(update)) else total + update
        )
    if isinstance(total, Decimal):
        return tag(total)
    declared = any(isinstance(one, WholeNumber) for one in (value, *updates))
    return WholeNumber(total) if declared and isinstance(total, int) else total


BUILT_IN: Mapping[str, Reducer] = {
    REPLACE: Reducer(lambda _, updates: updates[-1]),
    "append": Reducer(lambda value, updates: [*value, *updates], list, (list,), grows=True),
    "extend": Reducer(
        lambda value, updates: list(chain(value, *updates)), list, (list,), (list,), grows=True
    ),
    "add": Reducer(_add, int, (int, float), (int, float)),
    "merge": Reducer(_merge, dict, (dict,), (dict,), grows=True),
}
