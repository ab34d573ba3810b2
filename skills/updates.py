"""A result that writes several state keys, and how the checks learn which those are."""

import ast
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from stretto.skills.syntax import source_nodes


class Update:
    """A skill's result that writes these state keys, in place of the step's own."""

    __slots__ = ("values",)

    def __init__(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self.values = {**(values or {}), **more}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Update) and other.values == self.values

    def __repr__(self) -> str:
        return f"Update({self.values!r})"


def keys_written(function: Callable[..., Any]) -> list[str]:
    """The keys in the function's `Update(a=…)` and `Update({"a": …})`, but no computed ones."""
    calls = (node for node in source_nodes(function) if isinstance(node, ast.Call))
    updates = (call for call in calls if ast.unparse(call.func).rpartition(".")[2] == "Update")
    return sorted({key for call in updates for key in _keys(call)})


def _keys(call: ast.Call) -> Iterator[str]:
    yield from (keyword.arg for keyword in call.keywords if keyword.arg)
    for mapping in (one for one in call.args if isinstance(one, ast.Dict)):
        for key in mapping.keys:
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                yield key.value
