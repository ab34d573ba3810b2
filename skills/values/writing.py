"""From Python's objects to stored values. What would not come back as it left is refused."""

import math
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

import pydantic_core
from pydantic import BaseModel, PydanticUserError, RootModel, Secret, SecretBytes, SecretStr

from stretto.compose.bounds import MAX_VALUE_DEPTH
from stretto.compose.hints import shorten
from stretto.compose.tagged import SCALARS, TAGGABLE, Tagged, WholeNumber, is_json, tag
from stretto.skills.values.codec import check_scalar, decode, encode, quick_json, to_json
from stretto.skills.values.reading import ValueReader
from stretto.skills.values.records import fields_by_key, fields_of, is_record, mark_unset
from stretto.skills.values.renaming import Indistinct

Path: TypeAlias = tuple[Any, ...]

_SECRETS = (Secret, SecretStr, SecretBytes)
#: Stands for the JSON of a value that pydantic cannot write.
_UNWRITTEN: Any = object()


class Unfit(ValueError):
    def __init__(self, path: Path, cause: str) -> None:
        place = shorten(".".join(map(str, path)))
        super().__init__(f"at {place}, {cause}" if path else cause)


def plain(value: Any) -> Any:
    """A stored value that shares nothing with this one. Raises `ValueError` with the cause."""
    if type(value) in SCALARS:
        check_scalar(value)
        return value
    if is_json(value):
        return decode(quick_json(value))
    stored = _stored(value, ())
    encode(stored)  # For its checks of size and text.
    return stored


def typed(value: Any, reader: ValueReader) -> Any:
    """`plain`, for a value of the reader's type, which says how to write it."""
    if is_json(value) and not reader.has_validators:
        return plain(reader.dump(value, "json"))
    stored = _dumped(value, reader, ())
    encode(stored)
    return stored


def _stored(value: Any, path: Path) -> Any:
    if value is None or type(value) in (str, int, bool, Tagged, WholeNumber):
        return value
    if isinstance(value, Mapping | list | tuple) and len(path) >= MAX_VALUE_DEPTH:
        cause = f"it is nested deeper than the limit of {MAX_VALUE_DEPTH} levels, or holds itself"
        raise Unfit((), cause)
    match value:
        case Enum():
            return _stored(value.value, path)
        case Mapping():
            return _mapping(value, path)
        case list() | tuple():
            return [_stored(item, (*path, index)) for index, item in enumerate(value)]
        case float() if not math.isfinite(value):
            raise Unfit(path, f"JSON cannot hold {value}")
        case float():
            return float(value)
        case int():
            return int(value)
        case str():
            return str.__str__(value)
        case set() | frozenset() | Iterator():
            fix = "Make it a list, or annotate the result with its type"
            raise Unfit(path, f"a {type(value).__name__} is not JSON. {fix}")
    if is_record(value):
        kind: type = type(value)
        if reader := _reader_of(kind):
            return _dumped(value, reader, path)
        return _mapping(fields_of(value), path)
    return _scalar(value, path)


def _scalar(value: Any, path: Path) -> Any:
    if isinstance(value, _SECRETS):
        fix = "Pass on the secret's name or, to store it readably, its get_secret_value()"
        raise Unfit(path, f"a {type(value).__name__} would be stored as its mask. {fix}")
    if (native := _from_numpy(value)) is not value:
        return _stored(native, path)
    try:
        if isinstance(value, (*TAGGABLE, bytearray)):
            return tag(bytes(value) if isinstance(value, bytearray) else value)
        return pydantic_core.to_jsonable_python(value)  # A path, a URL or an address is its text.
    except pydantic_core.PydanticSerializationError:
        fix = ". Use its tolist()" if hasattr(value, "tolist") else ""
        raise Unfit(path, f"JSON cannot hold a {type(value).__name__}{fix}") from None
    except ValueError as error:
        raise Unfit(path, str(error)) from None


def _from_numpy(value: Any) -> Any:
    """Python's own equal of a numpy scalar. Anything else comes back as it is."""
    numpy = sys.modules.get("numpy")
    if not (numpy and isinstance(value, numpy.generic)):
        return value
    native = value.item()
    # A time that is finer than a microsecond comes as a bare count, and one that is NaT as None.
    if value.dtype.kind in "mM" and not isinstance(native, TAGGABLE):
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        return coarse.item() if coarse == value else value
    return value if isinstance(native, numpy.generic) else native


def _mapping(value: Mapping[Any, Any], path: Path) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, item in value.items():
        if (text := _key(key, path)) in entries:
            raise Unfit(path, f"two keys are both {shorten(text)!r} once written as text")
        entries[text] = _stored(item, (*path, text))
    return entries


def _key(key: Any, path: Path) -> str:
    match stored := _stored(key, path):
        case str():
            return stored
        case None | bool():
            return Tagged(to_json(stored), "constant")
        case int() | float():
            return Tagged(to_json(stored), "int" if isinstance(stored, int) else "float")
    raise Unfit(path, f"a {type(key).__name__} cannot be a key in JSON. Use text or a number")


def _dumped(value: Any, reader: ValueReader, path: Path) -> Any:
    """As pydantic writes it, once that is seen to give it back."""
    try:
        written = reader.dump(value, "json", _from_numpy_or_refuse)
    except (TypeError, ValueError):
        written = _UNWRITTEN  # As for binary data. Anything else is refused below, by name.
    objects = reader.dump(value, "python")
    if _may_have_fractions(written):
        objects = _with_fractions(objects, value)
    is_plain = is_json(objects, MAX_VALUE_DEPTH - len(path)) and objects == written
    stored = written if is_plain else _tagged(written, objects, path)
    if reader.has_defaults:
        mark_unset(value, stored)
    try:
        restored = reader.read(stored)
    except Indistinct as error:
        raise Unfit(path, str(error)) from None
    except Exception:
        # The type cannot read its own output. A skill that takes it fails on validation.
        return stored
    if not _are_equal(value, restored):
        _compare(value, restored, path)
    return stored


def _may_have_fractions(written: Any) -> bool:
    """Spares most values a walk that would double the time to store them."""
    with suppress(ValueError):
        return bool(re.search(rb'"-?\d+(/\d+)?"', pydantic_core.to_json(written)))
    return True


def _with_fractions(dumped: Any, value: Any) -> Any:
    """pydantic dumps a `Fraction` as text even for Python, so it is put back from the value."""
    if type(dumped) is str:
        return value if type(value) is Fraction and dumped == str(value) else dumped
    if not isinstance(dumped, dict | list | tuple | set | frozenset):
        return dumped
    if isinstance(value, RootModel):
        return _with_fractions(dumped, value.root)
    if isinstance(dumped, dict) and is_record(value):
        own = fields_by_key(value)
        return {key: _with_fractions(item, own.get(key)) for key, item in dumped.items()}
    if type(dumped) is not type(value) or len(dumped) != len(value):
        return dumped
    if isinstance(dumped, dict) and isinstance(value, dict):
        return dict(map(_with_fractions, dumped.items(), value.items()))
    if isinstance(dumped, set | frozenset):
        fractions = {str(item): item for item in value if type(item) is Fraction}
        return {fractions.get(item, item) for item in dumped}
    items = map(_with_fractions, dumped, value)
    return tuple(items) if isinstance(dumped, tuple) else list(items)


def _from_numpy_or_refuse(value: Any) -> Any:
    if (native := _from_numpy(value)) is value:
        raise TypeError
    return native


def _tagged(written: Any, value: Any, path: Path) -> Any:
    """`written`, pydantic's JSON of `value`, with the tags of the objects that it stands for."""
    if type(value) in SCALARS and written == value:
        return written
    if isinstance(value, set | frozenset):
        value = list(value)
        if written is not _UNWRITTEN and is_json(written):
            return _tagged_set(written, value, path)
    if written is _UNWRITTEN:
        return _stored(_with_lists(value), path)
    if len(path) < MAX_VALUE_DEPTH and _same_shape(written, value):
        if isinstance(written, list):
            pairs = enumerate(zip(written, value, strict=True))
            return [_tagged(text, item, (*path, index)) for index, (text, item) in pairs]
        entries = zip(written.items(), value.items(), strict=True)
        return {
            _tagged_key(name, key, path): _tagged(text, item, (*path, name))
            for (name, text), (key, item) in entries
        }
    if isinstance(value, dict) and len({str(key) for key in value}) < len(value):
        return _mapping(value, path)
    if isinstance(value, _SECRETS) and written == str(value) != "":
        return _scalar(value, path)
    if isinstance(value := _from_numpy(value), float) and not math.isfinite(value):
        return _stored(value, path)
    # If the texts differ, the type has a serializer of its own, and so a validator that reads it.
    if isinstance(value, TAGGABLE) and written == _usual_text(value):
        return _scalar(value, path)
    return _stored(written, path)


def _tagged_set(written: Any, items: list[Any], path: Path) -> Any:
    """The two dumps of a set may differ in order."""
    tags = {_usual_text(one): _scalar(one, path) for one in items if isinstance(one, TAGGABLE)}
    if not (tags and isinstance(written, list)):
        return written
    return [tags.get(one, one) if isinstance(one, str) else one for one in written]


def _tagged_key(name: str, key: Any, path: Path) -> str:
    with suppress(Unfit):
        if (tagged := _key(key, path)) == name or isinstance(key, bytes | None):
            return tagged
    return name


def _same_shape(written: Any, value: Any) -> bool:
    kinds = (list, tuple) if isinstance(written, list) else dict
    nested = isinstance(written, list | dict) and isinstance(value, kinds)
    return nested and len(written) == len(value)


def _usual_text(value: Any) -> Any:
    with suppress(ValueError):
        return pydantic_core.to_jsonable_python(value)


def _with_lists(value: Any) -> Any:
    """A set is allowed here, since the annotation restores it."""
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    return (
        list(map(_with_lists, value))
        if isinstance(value, list | tuple | set | frozenset)
        else value
    )


def _compare(left: Any, arrived: Any, path: Path) -> None:
    """Where no annotation says otherwise, a tuple or a model may come back as a list or a dict."""
    if is_record(left) and is_record(arrived):
        _compare_records(left, arrived, path)
    elif isinstance(arrived, list | tuple) and _same_shape([*arrived], left):
        for index, pair in enumerate(zip(left, arrived, strict=True)):
            _compare(*pair, (*path, index))
    elif isinstance(left, dict) and isinstance(arrived, dict) and len(left) == len(arrived):
        for (key, item), other in zip(left.items(), arrived.values(), strict=True):
            _compare(item, other, (*path, key))
    elif not (isinstance(left, Iterator) or _are_alike(left, arrived, path)):
        raise Unfit(
            path,
            "it would arrive changed. Its field must not be excluded or private, and its "
            "validators must read what its serializers write, and leave a valid value as it is",
        )


def _compare_records(left: Any, arrived: Any, path: Path) -> None:
    if _class_of(left) is not _class_of(arrived):
        cause = f"{type(left).__name__} would arrive as {type(arrived).__name__}"
        fix = "Annotate it as what it is, and give each class of a union its own Literal field"
        raise Unfit(path, f"{cause}. {fix}")
    before, after = (
        fields_of(one) | (getattr(one, "__pydantic_private__", None) or {})
        for one in (left, arrived)
    )
    for name, item in before.items():
        _compare(item, after.get(name), (*path, name))


def _class_of(record: Any) -> type:
    """`Page[int]` is a `Page`."""
    origin = isinstance(record, BaseModel) and record.__pydantic_generic_metadata__["origin"]
    return origin or type(record)


def _are_equal(left: Any, arrived: Any) -> bool:
    try:
        return bool(left == arrived)
    except (TypeError, ValueError):  # An array has no one answer.
        return False


def _are_alike(left: Any, arrived: Any, path: Path) -> bool:
    if _are_equal(left, arrived):
        return True
    try:
        return bool(_stored(_with_lists(left), path) == _stored(arrived, path))
    except Unfit:
        # Only a serializer of its own can have written it, and nothing here can judge that.
        return type(left) is type(arrived) and not isinstance(left, _SECRETS)


@lru_cache(1024)
def _reader_of(kind: type) -> ValueReader | None:
    """None for a dataclass whose annotations pydantic cannot use."""
    try:
        return ValueReader.of(kind)
    except (NameError, PydanticUserError):
        return None
