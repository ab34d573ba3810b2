"""Column types that take any Python text or number, whichever database holds them.

PostgreSQL refuses NUL, no driver can encode a lone surrogate, and SQLite turns NaN into NULL.
"""

import json
import math
import re
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Dialect,
    Double,
    Text,
    TypeDecorator,
    func,
    literal,
    literal_column,
)

_MARK = "\x1b"
_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST = 2**63 - 1
#: The characters of a text that an index holds. PostgreSQL refuses an entry of over 2,704 bytes.
_INDEXED = 256


class AnyText(TypeDecorator[str]):
    """Text, stored as it is if the database can hold it, and otherwise escaped behind a mark."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _stored(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or not value.startswith(_MARK):
            return value
        return value.removeprefix(_MARK).encode("ascii").decode("unicode_escape")


def _stored(text: str) -> str:
    return text if _is_plain(text) else _MARK + text.encode("unicode_escape").decode("ascii")


def _is_plain(text: str) -> bool:
    if text.startswith(_MARK) or "\0" in text:
        return False
    return text.isascii() or not _SURROGATE.search(text)


def prefix(text: ColumnElement[Any]) -> ColumnElement[str]:
    """What an index holds of a text that users choose, and that may be of any length."""
    # The numbers are written out, or the database could not match a query with the index.
    return func.substr(text, literal_column("1"), literal_column(str(_INDEXED)))


def matches(column: ColumnElement[Any], text: str, *, as_list: bool = False) -> ColumnElement[bool]:
    """`column == text`, in a form that can use an index of the column's `prefix`.

    With `as_list`, a planner does not see that the prefix has only one value.
    """
    value = literal(text, AnyText)
    is_short = len(_stored(text).encode()) < _INDEXED
    start = value if is_short else prefix(value)
    begins = prefix(column).in_([start, start]) if as_list else prefix(column) == start
    # Beside a plain `column == value`, SQLite would leave the index unused.
    rest = _INDEXED + 1
    return begins if is_short else begins & (func.substr(column, rest) == func.substr(value, rest))


class Count(TypeDecorator[int]):
    """An integer, cut down to what 64 bits hold."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> int | None:
        return value and max(-_LARGEST, min(value, _LARGEST))


class Amount(TypeDecorator[float]):
    """A number to be summed, for which NaN counts as nothing."""

    impl = Double
    cache_ok = True

    def process_bind_param(self, value: float | None, dialect: Dialect) -> float | None:
        return 0 if value and math.isnan(value) else value


class JsonText(TypeDecorator[Any]):
    """Data as ASCII JSON. PostgreSQL's own JSON types would refuse NaN, and `jsonb` also NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)
