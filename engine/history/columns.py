"""Column types that take any Python text, so that no odd character can block a batch.

PostgreSQL refuses NUL, and no driver can encode a lone surrogate.
"""

import json
import re
from typing import Any

from sqlalchemy import Dialect, Text, TypeDecorator

_MARK = "\x1b"
_SURROGATE = re.compile("[\ud800-\udfff]")


class AnyText(TypeDecorator[str]):
    """Text, stored as it is if the database can hold it, and otherwise escaped behind a mark."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or _is_plain(value):
            return value
        return _MARK + value.encode("unicode_escape").decode("ascii")

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        if value is None or not value.startswith(_MARK):
            return value
        return value.removeprefix(_MARK).encode("ascii").decode("unicode_escape")


def _is_plain(text: str) -> bool:
    if text.startswith(_MARK) or "\0" in text:
        return False
    return text.isascii() or not _SURROGATE.search(text)


class JsonText(TypeDecorator[Any]):
    """Data as ASCII JSON. PostgreSQL's own JSON types would refuse NaN, and `jsonb` also NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)
