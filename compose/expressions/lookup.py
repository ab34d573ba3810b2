"""An expression that is only a name or a dotted path, and so needs no CEL."""

import re
from collections.abc import Mapping
from typing import Any

from stretto.compose.errors import ExpressionError
from stretto.compose.expressions.references import KEYWORDS, References
from stretto.compose.hints import choices, describe

_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)


class Lookup:
    """Returns the very object at its path, however large, without copying it."""

    def __init__(self, code: str) -> None:
        self._path = code.split(".")
        self.references = References.of_path(self._path)

    @staticmethod
    def fits(code: str) -> bool:
        return bool(_PATH.fullmatch(code)) and code.partition(".")[0] not in KEYWORDS

    def __call__(self, bindings: Mapping[str, Any]) -> Any:
        value: Any = bindings
        for depth, key in enumerate(self._path):
            try:
                value = value[key]
            except (KeyError, TypeError):
                cause = self._explain(depth, value)
                raise ExpressionError(
                    f"Cannot evaluate `{'.'.join(self._path)}`: {cause}"
                ) from None
        return value

    def _explain(self, depth: int, value: object) -> str:
        owner, key = ".".join(self._path[:depth]), self._path[depth]
        if depth == 0:
            return f"{key!r} has no value here."
        if not isinstance(value, Mapping):
            return f"`{owner}` is {describe(value)}, which has no key {key!r}."
        if owner == "state":  # It holds only the keys that were asked for, so list none.
            return f"the state has no key {key!r}. Test for it with has(state.{key})."
        return f"`{owner}` has no key {key!r}. {choices(key, value, 'Its keys')}"
