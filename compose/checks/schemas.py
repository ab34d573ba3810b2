"""Checks values against JSON Schemas. One that gives only a type needs no library."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from stretto.compose.hints import describe, shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError

#: For each JSON type, its Python types and what messages call it.
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list,), "a list"),
    "object": ((dict,), "a mapping"),
    "null": ((type(None),), "null"),
}
_SIMPLE = frozenset({"type", "default", "description", "title", "examples"})
#: What the library raises, in place of its own errors, for an odd schema or number.
_UNUSABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def is_of(value: object, types: tuple[type, ...]) -> bool:
    """Like `isinstance`, but as in JSON, true and false are not numbers."""
    return isinstance(value, types) and (bool in types or not isinstance(value, bool))


def name_of(types: tuple[type, ...]) -> str:
    """What messages call a value of these types."""
    return next(name for known, name in _TYPES.values() if known == types)


def schema_faults(schema: Mapping[str, Any]) -> list[str]:
    """What is wrong with a schema itself."""
    if _is_simple(schema):
        return []
    if isinstance(schema.get("required"), bool):
        return ["an input is required unless it has a `default`, so leave `required` out"]
    from jsonschema import SchemaError

    from stretto.compose.checks.keywords import dialect_of

    try:
        dialect_of(schema).check_schema(schema)
    except SchemaError as error:
        return [f"at {error.json_path}, {shorten(error.message, 200)}"]
    except _UNUSABLE as error:
        return [shorten(str(error), 200)]
    return []


def value_faults(schema: Mapping[str, Any], value: Any) -> list[str]:
    """The ways in which a value breaks a valid schema."""
    if _is_simple(schema):
        if "type" not in schema:
            return []
        types, name = _TYPES[schema["type"]]
        is_whole = isinstance(value, float) and value.is_integer()  # To JSON, 3.0 is an integer.
        fits = is_of(value, types) or (is_whole and int in types)
        return [] if fits else [f"expected {name}, not {describe(value)}"]
    if _is_simple_list(schema) and type(value) is list:  # The library is slow on each item.
        types, _ = _TYPES[schema["items"]["type"]]
        if {*map(type, value)} <= {*types}:
            return []
    from referencing.exceptions import Unresolvable

    from stretto.compose.checks.keywords import first_errors

    try:
        errors = first_errors(schema, value)
    except TimeoutError as error:
        return [str(error)]
    except _UNUSABLE as error:
        return [f"its schema cannot be applied to it ({shorten(str(error), 200)})"]
    except Unresolvable as error:
        return [f"its schema refers to {error.ref!r}, and only references within it are followed"]
    except RecursionError:
        return ["its schema refers to itself without end, or the value is nested too deeply"]
    return [
        (f"at {error.json_path.removeprefix('$')}, " if error.path else "")
        + shorten(_message(error), 500)
        for error in errors
    ]


def _message(error: "ValidationError") -> str:
    # For a value of none of a union's types, the library does not say what those are.
    if error.context and all(one.validator == "type" and not one.path for one in error.context):
        wanted = [str(one.validator_value) for one in error.context]
        if set(wanted) <= _TYPES.keys():
            names = dict.fromkeys(_TYPES[one][1] for one in wanted)
            return f"expected {' or '.join(names)}, not {describe(error.instance)}"
    return error.message.replace(repr(error.instance), shorten(repr(error.instance)), 1)


def _is_simple_list(schema: Mapping[str, Any]) -> bool:
    items = schema.get("items")
    is_list = schema.get("type") == "array" and schema.keys() <= _SIMPLE | {"items"}
    return is_list and isinstance(items, Mapping) and "type" in items and _is_simple(items)


def _is_simple(schema: Mapping[str, Any]) -> bool:
    name = schema.get("type", "null")
    return schema.keys() <= _SIMPLE and isinstance(name, str) and name in _TYPES
