"""Values that stand in for real ones in a rehearsal."""

import math
from collections.abc import Mapping
from typing import Any

from stretto.compose.references import referenced

#: In a result's JSON Schema: the argument with this name, if given, has the schemas of its fields.
FIELDS_FROM = "x-fields-from"

_FORMATS = {
    "date-time": "2000-01-01T00:00:00Z",
    "date": "2000-01-01",
    "time": "00:00:00",
    "duration": "PT1S",
    "uri": "https://example.com",
    "email": "someone@example.com",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "uuid4": "00000000-0000-4000-8000-000000000000",
}
_MOST_DEPTH, _MOST_ITEMS = 8, 3


def placeholder(schema: Any, name: str, arguments: Mapping[str, Any] | None = None) -> Any:
    """The plainest value of a JSON Schema's type. Text is the name in angle brackets."""
    return _Maker(schema, arguments or {}).make(schema, name, 0)


class _Maker:
    def __init__(self, root: Any, arguments: Mapping[str, Any]) -> None:
        self._root = root
        self._arguments = arguments

    def make(self, schema: Any, name: str, depth: int) -> Any:
        if not isinstance(schema, Mapping) or depth > _MOST_DEPTH:
            return f"<{name}>"
        if (meant := self._meant(schema)) is not schema:
            return self.make(meant, name, depth + 1)
        if "const" in schema:
            return schema["const"]
        if offered := schema.get("enum") or schema.get("examples"):
            return offered[0]
        return self._of_type(schema, name, depth + 1)

    def _meant(self, schema: Mapping[str, Any]) -> Any:
        """The schema that it stands for, which may be itself."""
        if fields := self._arguments.get(str(schema.get(FIELDS_FROM))):
            return {"properties": fields}
        if isinstance(reference := schema.get("$ref"), str):
            return referenced(self._root, reference)
        options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
        if options and schema.keys().isdisjoint(("const", "enum", "examples")):
            return min(options, key=lambda one: one == {"type": "null"})
        return schema

    def _of_type(self, schema: Mapping[str, Any], name: str, depth: int) -> Any:
        types = schema.get("type", "object" if "properties" in schema else "string")
        match min([types] if isinstance(types, str) else types, key=lambda one: one == "null"):
            case "object":
                fields = schema.get("properties", {})
                return {key: self.make(one, key, depth) for key, one in fields.items()}
            case "array" if "prefixItems" in schema:
                return [self.make(one, name, depth) for one in schema["prefixItems"]]
            case "array":
                count = max(1, min(schema.get("minItems", 1), _MOST_ITEMS))
                return [self.make(schema.get("items"), name, depth)] * count
            case "integer" | "number":
                least = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
                return min(math.ceil(least), schema.get("maximum", math.inf))
            case "boolean":
                return True
            case "null":
                return None
        return _FORMATS.get(schema.get("format", ""), f"<{name}>")
