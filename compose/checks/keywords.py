"""JSON Schema keywords whose stock versions let one small value take minutes."""

from collections.abc import Hashable, Iterator, Mapping
from functools import cache
from typing import Any

import regex
from jsonschema import ValidationError
from jsonschema.validators import extend

#: Seconds for one match, after which it raises `TimeoutError`.
MATCH_TIMEOUT = 1.0


@cache
def bounded(dialect: Any) -> Any:
    """A validator class that takes time in proportion to the value."""
    additional = dialect.VALIDATORS["additionalProperties"]

    def others(validator: Any, wanted: Any, value: Any, schema: Mapping[str, Any]) -> Any:
        if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
            matched = {name: True for name in value if any(_found(one, name) for one in patterns)}
            schema = {"properties": {**schema.get("properties", {}), **matched}}
        return additional(validator, wanted, value, schema)

    return extend(  # type: ignore[no-untyped-call]
        dialect,
        {
            "pattern": _pattern,
            "patternProperties": _pattern_properties,
            "additionalProperties": others,
            "uniqueItems": _unique_items,
        },
    )


def _found(pattern: str, text: str) -> bool:
    # Unlike `re`, this lets other threads run meanwhile.
    return bool(regex.search(pattern, text, timeout=MATCH_TIMEOUT, concurrent=True))


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _found(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, schemas: Any, value: Any, _: Any) -> Iterator[Any]:
    for name in value if isinstance(value, dict) else ():
        for pattern, schema in schemas.items():
            if _found(pattern, name):
                yield from validator.descend(value[name], schema, path=name, schema_path=pattern)


def _unique_items(_: Any, wanted: bool, value: Any, __: Any) -> Iterator[ValidationError]:
    if wanted and isinstance(value, list) and len(set(map(_frozen, value))) < len(value):
        yield ValidationError(f"{value!r} has non-unique elements")


def _frozen(value: Any) -> Hashable:
    """Equal where JSON is: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((name, _frozen(one)) for name, one in value.items())
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    return (bool, value) if isinstance(value, bool) else value
