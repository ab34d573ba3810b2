"""The control that stands for a schema, and what it shows at first."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stretto.compose.typed import from_text
from stretto.ops.console.forms.schemas import Schema, resolved, takes_null
from stretto.ops.jsonable import jsonable

#: An object that lies deeper is typed as JSON, so that a schema which refers to itself has an end.
_DEEPEST = 3
_CONTROLS = {"string": "text", "integer": "number", "number": "number"}


@dataclass(frozen=True)
class Field:
    #: What the form calls it, since its name may be any text: `f1`, and inside that `f1-0`.
    key: str
    name: str
    schema: Schema
    required: bool
    nullable: bool
    #: What references are looked up in.
    root: Schema

    @property
    def label(self) -> str:
        return str(self.schema.get("title") or self.name)

    @property
    def default(self) -> Any:
        return self.schema.get("default")

    @property
    def may_be_empty(self) -> bool:
        """Whether it can be left without a value, and no default then takes its place."""
        return self.nullable or (not self.required and self.default is None)

    @cached_property
    def options(self) -> Sequence[Any]:
        if self.schema.get("type") == "boolean" and "enum" not in self.schema:
            return [True, False]
        listed = self._items if self.schema.get("type") == "array" else self.schema
        return list(listed.get("enum", ()))

    @cached_property
    def control(self) -> str:
        """`one` or `some` of its options, a `number`, `text`, `lines`, a `group`, `json` or `any`.

        It is one that can show the default as it is.
        """
        type, default = self.schema.get("type"), self.default
        if self.options:
            given = [] if default is None else default if type == "array" else [default]
            if isinstance(given, list) and len(self.ticked) == len(given):
                return "some" if type == "array" else "one"
        elif type == "array" and self._items.get("type") == "string":
            if default is None or (isinstance(default, list) and all(map(_is_a_line, default))):
                return "lines"
        elif type == "object" and self._has_only_its_fields:
            return "group"
        return "json" if type in ("array", "object") else _CONTROLS.get(str(type), "any")

    @cached_property
    def ticked(self) -> list[int]:
        """The places of the options that its default stands for."""
        if "default" not in self.schema:
            return []
        several = self.schema.get("type") == "array" and isinstance(self.default, list)
        wanted = set(map(_as_json, self.default if several else [self.default]))
        return [n for n, one in enumerate(self.options) if _as_json(one) in wanted]

    @cached_property
    def text(self) -> str:
        """Its default, as a person would type it."""
        default = self.default
        if default is None:
            return ""
        if self.control == "lines":
            return "\n".join(default)
        is_plain = isinstance(default, str) and from_text(self.schema, default) == default
        if is_plain and (default or self.control == "text"):
            return str(default).replace("\r\n", "\n")
        return _as_json(default)

    @cached_property
    def fields(self) -> list["Field"]:
        """Those of a group. Its default gives theirs."""
        given = self.default or {}
        properties = {
            name: {**one, "default": given[name]}
            if name in given and isinstance(one, dict)
            else one
            for name, one in self.schema["properties"].items()
        }
        return fields_of(properties, self.schema.get("required", ()), self.root, f"{self.key}-")

    @property
    def _has_only_its_fields(self) -> bool:
        schema, default = self.schema, self.default or {}
        properties = schema.get("properties")
        if not properties or schema.get("additionalProperties") or schema.get("patternProperties"):
            return False
        fits = isinstance(default, dict) and default.keys() <= properties.keys()
        return fits and self.key.count("-") < _DEEPEST

    @property
    def _items(self) -> Schema:
        items: Schema = self.schema.get("items", {})
        return items


def fields_of(
    properties: Mapping[str, Any],
    required: Collection[str],
    root: Schema | None = None,
    prefix: str = "f",
) -> list[Field]:
    found = []
    for place, (name, schema) in enumerate(properties.items()):
        whole = root or (schema if isinstance(schema, Mapping) else {})
        own = resolved(schema, whole)
        found.append(
            Field(f"{prefix}{place}", name, own, name in required, takes_null(schema), whole)
        )
    return found


def input_fields(inputs: Mapping[str, Schema]) -> list[Field]:
    return fields_of(inputs, [name for name in inputs if "default" not in inputs[name]])


def _is_a_line(item: Any) -> bool:
    return isinstance(item, str) and [item] == item.strip().splitlines() and item[0] != "["


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=jsonable)
