"""The one rule for what may be stored: JSON, and what pydantic can turn into it."""

import json
from collections.abc import Iterator
from typing import Any

import pydantic_core
from pydantic import ValidationError

from stretto.compose.bounds import MAX_VALUE_BYTES


def _convert(value: Any) -> Any:
    # pydantic would take these, but a set has no order, and the others would not come back alike.
    if isinstance(value, set | frozenset | bytes | bytearray | Iterator):
        raise TypeError(f"a {type(value).__name__} is not JSON")
    return pydantic_core.to_jsonable_python(value, by_alias=True)


_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_convert
).encode


def to_json(value: Any) -> str:
    """Raises `ValueError`, with the cause, for what JSON cannot hold or is too large."""
    try:
        if type(value) is int:
            return str(value)
        # pydantic is much the faster on a long text, but too lenient with anything else.
        text = pydantic_core.to_json(value).decode() if type(value) is str else _encode(value)
        size = len(text) if text.isascii() else len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"JSON cannot hold it: {error}") from None
    if size > MAX_VALUE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_VALUE_BYTES >> 20} MiB for one value")
    return text


def plain(value: Any) -> Any:
    """A copy that equals what storing and loading the value would give."""
    text = to_json(value)
    return value if value is None or type(value) in (int, bool, float, str) else json.loads(text)


def explain(error: ValidationError) -> str:
    """pydantic's findings on one line, without the values, which may be secret."""
    findings = error.errors(include_url=False, include_input=False)
    return "; ".join(
        f"{'.'.join(map(str, found['loc']))}: {found['msg']}".removeprefix(": ").replace(
            "Value error, ", ""
        )
        for found in findings[:10]
    )
