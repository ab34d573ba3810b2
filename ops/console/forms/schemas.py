"""JSON Schemas, made plain enough to show."""

import json
from collections.abc import Mapping
from typing import Any

from stretto.compose.references import referenced

Schema = Mapping[str, Any]
_MOST_REFERENCES = 8
_NULL = {"type": "null"}


def resolved(schema: Any, root: Schema) -> Schema:
    simple = _simple(schema, root)
    return {**simple, "items": _simple(simple["items"], root)} if "items" in simple else simple


def takes_null(schema: Any) -> bool:
    """Whether it offers null beside its own type."""
    if not isinstance(schema, Mapping):
        return False
    types = schema.get("type")
    return _NULL in schema.get("anyOf", ()) or (isinstance(types, list) and "null" in types)


def type_of(schema: Any, root: Schema) -> str:
    """In a word or two, for a list of parameters."""
    simple = _simple(schema, root)
    if "enum" in simple:
        return " | ".join(json.dumps(one, ensure_ascii=False) for one in simple["enum"])
    kinds = simple.get("type") or [
        _simple(one, root).get("type", "any") for one in simple.get("anyOf", ())
    ]
    if kinds == "array" and (inner := _simple(simple.get("items"), root).get("type")):
        return f"array of {inner}"
    return (kinds if isinstance(kinds, str) else " | ".join(map(str, kinds))) or "any"


def _simple(schema: Any, root: Schema) -> Schema:
    """Without what pydantic wraps a type in: a reference, and the choice of null."""
    found: dict[str, Any] = dict(schema) if isinstance(schema, Mapping) else {}
    for _ in range(_MOST_REFERENCES):
        others = [one for one in found.get("anyOf", ()) if one != _NULL]
        if str(found.get("$ref")).startswith("#/$defs/"):
            inner = referenced(root, found.pop("$ref"))
        elif len(others) == 1:
            inner = others[0]
            del found["anyOf"]
        else:
            break
        found = (inner if isinstance(inner, dict) else {}) | found
    if isinstance(types := found.get("type"), list) and len(own := {*types} - {"null"}) == 1:
        [found["type"]] = own
    return {"enum": [found["const"]], **found} if "const" in found else found
