"""Gives a value the types that its JSON Schema declares, which JSON itself does not tell apart."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from stretto.compose.references import referenced
from stretto.compose.tagged import Tagged, WholeNumber, is_json

#: From a `$ref` to the part of the schema that it leads to.
_Follow = Callable[[str], Any]

_MOST_REFERENCES = 20
_OF_ITEMS, _OF_KEYS = {"items", "prefixItems"}, {"properties", "additionalProperties"}


def conform(schema: Mapping[str, Any], value: Any) -> Any:
    """For a value that fits: 5 for a `number` divides as 5.0, and 3.0 for an `integer` is 3."""

    def convert(types: set[str], item: Any) -> Any:
        if type(item) is int and "number" in types and "integer" not in types:
            return WholeNumber(item)
        if "integer" in types and "number" not in types and _is_whole(item):
            return int(item)
        # A decimal becomes text only if the schema takes a `string` and no `number`.
        is_text = "string" in types and "number" not in types
        return str(item) if is_text and _is_decimal(item) else item

    return _walk(_following(schema), [schema], value, convert)


def as_checked(schema: Mapping[str, Any], value: Any) -> Any:
    """The value as a check should see it: a decimal is a number wherever one may stand."""

    def convert(types: set[str], item: Any) -> Any:
        return float(item) if "number" in types and _is_decimal(item) else item

    return value if is_json(value) else _walk(_following(schema), [schema], value, convert)


def _following(root: Mapping[str, Any]) -> _Follow:
    """Each item of a long list has the same references, so they are looked up once."""
    return cache(partial(referenced, root))


def _is_whole(item: Any) -> bool:
    return isinstance(item, WholeNumber) or (isinstance(item, float) and item.is_integer())


def _is_decimal(item: Any) -> bool:
    return isinstance(item, Tagged) and item.kind == "decimal"


def _walk(
    follow: _Follow, given: list[Any], value: Any, convert: Callable[[set[str], Any], Any]
) -> Any:
    schemas = _spelt_out(follow, given)
    if isinstance(value, list) and any(_OF_ITEMS & one.keys() for one in schemas):
        # Most of a long list's items are scalars of one type, which is worked out once.
        first = max(len(one.get("prefixItems", ())) for one in schemas)
        types = _types(_spelt_out(follow, [one.get("items") for one in schemas]))
        return [
            _walk(follow, [_of_item(one, index) for one in schemas], item, convert)
            if index < first or isinstance(item, list | dict)
            else convert(types, item)
            for index, item in enumerate(value)
        ]
    if isinstance(value, dict) and any(_OF_KEYS & one.keys() for one in schemas):
        return {
            key: _walk(follow, [_of_key(one, key) for one in schemas], item, convert)
            for key, item in value.items()
        }
    return convert(_types(schemas), value)


def _spelt_out(follow: _Follow, given: list[Any]) -> list[Mapping[str, Any]]:
    return [one for schema in given for one in _alternatives(follow, schema, _MOST_REFERENCES)]


def _types(schemas: list[Mapping[str, Any]]) -> set[str]:
    types = (one.get("type", ()) for one in schemas)
    return {name for one in types for name in ([one] if isinstance(one, str) else one)}


def _alternatives(follow: _Follow, schema: Any, most: int) -> Iterator[Mapping[str, Any]]:
    """The schema, and those that it combines or refers to."""
    if not (isinstance(schema, Mapping) and most):
        return
    yield schema
    for keyword in ("allOf", "anyOf", "oneOf"):
        for inner in schema.get(keyword, ()):
            yield from _alternatives(follow, inner, most - 1)
    if isinstance(reference := schema.get("$ref"), str):
        yield from _alternatives(follow, follow(reference), most - 1)


def _of_item(schema: Mapping[str, Any], index: int) -> Any:
    first = schema.get("prefixItems", ())
    return first[index] if index < len(first) else schema.get("items")


def _of_key(schema: Mapping[str, Any], key: str) -> Any:
    return schema.get("properties", {}).get(key, schema.get("additionalProperties"))
