"""Makes a workflow's data plain JSON of a bounded size, before anything else walks it."""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from enum import Enum
from pathlib import PurePath
from typing import Any, NamedTuple

from stretto.compose.bounds import MAX_FILE_BYTES, MAX_NESTING, MAX_STEPS, MAX_VALUE_BYTES, MIB
from stretto.compose.documents.document import Document
from stretto.compose.hints import describe
from stretto.compose.nodes import Where

#: A level of steps takes up to four levels of data, and the innermost step may hold a value.
MAX_DEPTH = 5 * MAX_NESTING + 4
TOO_DEEP = f"The nesting is deeper than the limit of {MAX_NESTING} levels."
#: As many as the largest file could spell out without aliases.
_MAX_VALUES = MAX_FILE_BYTES // 2
_COLLECTIONS = (dict, list, tuple, range, Mapping)


class _Copy(NamedTuple):
    value: Any
    values: int = 1
    characters: int = 0
    depth: int = 0


class _Refused(Exception):
    """Carries the place, cause and fix."""


def make_plain(document: Document, *, max_values: int = _MAX_VALUES) -> bool:
    """Replace a document's data by a plain copy. False, with a problem, if it is beyond bounds."""
    try:
        document.data = _Copier(document, max_values).copy(document.data, ()).value
    except _Refused as refusal:
        document.report(*refusal.args)
        return False
    return True


class _Copier:
    """Copies what is shared only once, but counts it each time, so a bomb is refused unexpanded."""

    def __init__(self, document: Document, max_values: int) -> None:
        self._document = document
        self._max_values = max_values
        # Each original is kept, so that its identity is not reused.
        self._done: dict[int, tuple[object, _Copy]] = {}

    def copy(self, value: Any, where: Where) -> _Copy:
        if isinstance(value, str) or not isinstance(value, _COLLECTIONS):
            scalar = self._scalar(value, where)
            return _Copy(scalar, 1, len(scalar) if isinstance(scalar, str) else 0)
        _, done = self._done.get(id(value), (None, None))
        if len(where) + (done.depth if done else 1) > MAX_DEPTH:
            raise _Refused(where[:3], TOO_DEEP, "Flatten it, and let nothing contain itself.")
        if done:
            return done
        is_mapping = isinstance(value, Mapping)
        copies: dict[str | int, Any] = {}
        values, characters, depth = 1, 0, 0
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            if is_mapping:
                key = self._key(key, where)
                characters += len(key)
            copy = self.copy(item, (*where, key))
            copies[key] = copy.value
            values += copy.values
            characters += copy.characters
            depth = max(depth, copy.depth)
            if values > self._max_values or characters > MAX_VALUE_BYTES:
                raise _Refused(
                    where,
                    f"Written out in full, with any aliases expanded, this passes the limits of "
                    f"{MAX_STEPS:,} steps, {self._max_values:,} values "
                    f"or {MAX_VALUE_BYTES // MIB} MiB.",
                    "Pass large data as an input, and repeat steps with `each` or `call`.",
                )
        done = _Copy(copies if is_mapping else list(copies.values()), values, characters, depth + 1)
        self._done[id(value)] = value, done
        return done

    def _key(self, key: object, where: Where) -> str:
        if not isinstance(key, str):
            self._document.report(where, f"A key must be text, not {describe(key)}.", "Quote it.")
        return str(self._scalar(key, where) if isinstance(key, str) else key)

    def _scalar(self, value: object, where: Where) -> Any:
        if type(value) is str and value.isascii():  # by far the most common
            return value
        match value:
            case Enum():
                return self._scalar(value.value, where)
            case None | bool():
                return value
            case int():
                return int(value)
            case float() if math.isfinite(value):
                return float(value)
            case str() | PurePath():
                return self._text(str(value), where)
            case timedelta():
                return value.total_seconds()
            case date():
                return value.isoformat()
        self._document.report(
            where,
            f"JSON cannot hold {describe(value)}.",
            "Use text, a finite number, true, false, null, a list or a mapping.",
        )
        return None

    def _text(self, text: str, where: Where) -> str:
        # YAML leaves an escaped surrogate pair as two halves. This joins them.
        units = text.encode("utf-16", "surrogatepass")
        try:
            return units.decode("utf-16")
        except UnicodeDecodeError:
            cause = "The text holds half of a surrogate pair."
            self._document.report(where, cause, "Write the character itself.")
            return units.decode("utf-16", "replace")
