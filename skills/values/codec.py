"""A stored value as text: its JSON or, if it has tags, `~` and the JSON of it and its tags."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import pydantic_core

from stretto.compose.bounds import MAX_VALUE_BYTES
from stretto.compose.tagged import SCALARS, TAGGABLE, Tagged, WholeNumber, is_json, retag, tag

#: A tag, and then the keys and indexes that lead to its value.
Tag: TypeAlias = Sequence[str | int]

_TAGGED = "~"
#: Before the tag of a mapping's key.
_KEY = "key "
_PIECE = 2**16


def encode(value: Any) -> str:
    """For a stored value. Raises `ValueError`, with the cause, if it cannot be written."""
    if type(value) is int:
        return str(value)
    if is_json(value):
        return quick_json(value)
    tags = tags_of(value)
    return _TAGGED + to_json([value, tags]) if tags else to_json(value)


def decode(text: str) -> Any:
    if text[0] == _TAGGED:
        return with_tags(*decode(text[1:]))
    try:
        return pydantic_core.from_json(text)
    except (TypeError, ValueError):
        return json.loads(text)  # It reads deeper nesting.


def check_scalar(value: Any) -> None:
    """Raises what `encode` would. A long text is measured in pieces, which is far faster."""
    if type(value) is str and len(value) > _PIECE:
        pieces = (value[start : start + _PIECE] for start in range(0, len(value), _PIECE))
        with suppress(ValueError):
            if sum(len(pydantic_core.to_json(one)) - 2 for one in pieces) + 2 <= MAX_VALUE_BYTES:
                return
    encode(value)


def quick_json(value: Any) -> str:
    """`to_json`, for a value that passes `is_json`."""
    try:
        data = pydantic_core.to_json(value)
    except ValueError:
        return to_json(value)
    # pydantic is the faster, but it writes NaN and infinity. Mostly these words are just text.
    doubtful = type(value) is not str and (b"NaN" in data or b"Infinity" in data)
    return to_json(value) if doubtful or len(data) > MAX_VALUE_BYTES else data.decode()


def _convert(value: Any) -> Any:
    # pydantic would take these, but a set has no order, and an iterator may have no end.
    if isinstance(value, set | frozenset | Iterator):
        raise TypeError(f"a {type(value).__name__} is not JSON")
    if isinstance(value, TAGGABLE):
        return tag(value)
    return pydantic_core.to_jsonable_python(value, by_alias=True)


_write = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_convert
).encode


def to_json(value: Any) -> str:
    """JSON without tags. Raises `ValueError` for what JSON cannot hold, or is too large."""
    try:
        text = _write(value)
        size = len(text) if text.isascii() else len(text.encode())
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"JSON cannot hold it: {error}") from None
    if size > MAX_VALUE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_VALUE_BYTES >> 20} MiB for one value")
    return text


def tags_of(value: Any) -> list[Tag]:
    """Of a stored value, or of an `exported` one."""
    found: list[Tag] = []
    pending: list[tuple[Any, tuple[str | int, ...]]] = [] if is_json(value) else [(value, ())]
    while pending:
        item, path = pending.pop()
        if isinstance(item, Tagged | WholeNumber):
            found.append((item.tag, *path))
        elif isinstance(item, bytes):
            found.append(("bytes", *path))
        elif isinstance(item, dict | list):
            for key, inner in item.items() if isinstance(item, dict) else enumerate(item):
                if isinstance(key, Tagged):
                    found.append((_KEY + key.tag, *path, key))
                if type(inner) not in SCALARS:
                    pending.append((inner, (*path, key)))
    return found


def with_tags(value: Any, tags: Sequence[Tag]) -> Any:
    """Put tags back on a JSON value, in place. Raises `ValueError` if they do not fit it."""
    root = [value]
    #: By the identity of a mapping: it, and those of its keys that have a tag.
    keyed: dict[int, tuple[dict[Any, Any], dict[Any, Any]]] = {}
    try:
        for name, *path in tags:
            owner: Any = root
            *outer, last = 0, *path
            for part in outer:
                owner = owner[part]
            if str(name).startswith(_KEY):
                _, keys = keyed.setdefault(id(owner), (owner, {}))
                keys[last] = retag(last, str(name).removeprefix(_KEY))
            else:
                owner[last] = retag(owner[last], str(name))
        for mapping, keys in keyed.values():
            entries = [(keys.get(key, key), item) for key, item in mapping.items()]
            mapping.clear()
            mapping.update(entries)
    except (AttributeError, LookupError, TypeError):
        raise ValueError("a type is given for a place that is not there") from None
    return root[0]


def exported(value: Any) -> Any:
    """A stored value for a client: JSON, but for bytes, which have no text of their own."""
    return value if is_json(value) else _exported(value)


def _exported(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_exported, value))
    if isinstance(value, dict):
        return dict(zip(map(str, value), map(_exported, value.values()), strict=True))
    if isinstance(value, Tagged):
        return value.value if value.kind == "bytes" else str(value)
    return int(value) if isinstance(value, WholeNumber) else value
