"""Lets a model read what it wrote.

A model is stored as it writes itself: under its serialization aliases, and with its computed
fields. Its validator knows neither, and would take a default or refuse the extra key. It also
writes a null for a field that it was never given.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any, TypeAlias

from stretto.compose.tagged import is_unset

#: A part of a pydantic core schema.
Schema: TypeAlias = Mapping[str, Any]

_RECORDS = ("model-fields", "dataclass-args", "typed-dict")
#: The keys under which a schema holds another for the same value.
_WRAPPED = ("schema", "lax_schema", "json_schema")
#: In JSON, pydantic takes text for one of these before it takes it for a `str`.
_SPELLED = {"bytes", "date", "datetime", "decimal", "time", "timedelta", "uuid"}


class Indistinct(ValueError):
    """Two classes of a union are stored alike, so pydantic would always pick the first."""


def _parts(schema: Any) -> Iterator[Schema]:
    if isinstance(schema, dict) and isinstance(schema.get("type"), str):
        yield schema
        schema = [v for key, v in schema.items() if key not in ("default", "metadata", "expected")]
    if isinstance(schema, dict | list | tuple):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from _parts(inner)


def _fields(record: Schema) -> dict[str, tuple[str, Schema]]:
    """By the key that it is written under, each field's own name and schema."""
    fields = record["fields"]
    named = fields.items() if isinstance(fields, dict) else ((one["name"], one) for one in fields)
    return {field.get("serialization_alias", name): (name, field) for name, field in named}


def _name(schema: Schema) -> str | None:
    """That of its class, if it has the fields of a model or a dataclass."""
    return schema.get("model_name") or schema.get("dataclass_name")


def _computed(record: Schema) -> set[str]:
    return {one.get("alias", one["property_name"]) for one in record.get("computed_fields", ())}


def _is_read_as(key: str, name: str, field: Schema) -> bool:
    return bool(key == field.get("validation_alias", name))


def _writes_otherwise(record: Schema) -> bool:
    renamed = (not _is_read_as(key, *field) for key, field in _fields(record).items())
    return bool(_computed(record)) or any(renamed)


def _takes_extras(record: Schema) -> bool:
    configured = record.get("config", {}).get("extra_fields_behavior")
    return "allow" in (record.get("extra_behavior"), configured)


def _shape(record: Schema) -> dict[str, Schema]:
    """What each of its fields accepts."""
    schemas = {key: field["schema"] for key, (_, field) in _fields(record).items()}
    return {
        key: {**(one["schema"] if one["type"] == "default" else one), "metadata": None}
        for key, one in schemas.items()
    }


class Renaming:
    """Makes a stored value fit for a schema's validator."""

    def __init__(self, schema: Schema) -> None:
        parts = list(_parts(schema))
        records = [part for part in parts if part["type"] in _RECORDS]
        self._schema = schema
        self._named = {part["ref"]: part for part in parts if "ref" in part}
        unions = [part for part in parts if part["type"] == "union"]
        self.kinds: set[str] = {part["type"] for part in parts}
        #: Whether a record keeps unknown keys, whose values pydantic does not copy.
        self.takes_extras = any(map(_takes_extras, records))
        self.has_null_defaults = any(part.get("default", ...) is None for part in parts)
        members = ({one["type"] for one in self._choices(union)} for union in unions)
        #: Whether it has a union such as `date | str`, in which text must stay text.
        self.text_is_a_choice = any("str" in kinds and kinds & _SPELLED for kinds in members)
        #: By the identities of a union and of a member: its name, and that of one just like it.
        self._twins = {
            (id(union), id(one)): f"{_name(one)} and {_name(other)}"
            for union in unions
            for one, other in combinations(filter(_name, self._choices(union)), 2)
            if union.get("mode") != "left_to_right" and _shape(one) == _shape(other)
        }
        #: Whether even plain JSON needs it.
        self.always = bool(self._twins) or any(map(_writes_otherwise, records))

    def __call__(self, value: Any) -> Any:
        return self._apply(self._schema, value)

    def _apply(self, schema: Schema, value: Any) -> Any:
        if not isinstance(value, dict | list):
            return value
        schema = self._core(schema)
        items = schema.get("items_schema")
        if "choices" in schema:
            return self._member(schema, value)
        if isinstance(value, dict) and schema["type"] in _RECORDS:
            return self._record(schema, value)
        if isinstance(value, dict) and "values_schema" in schema:
            return {key: self._apply(schema["values_schema"], item) for key, item in value.items()}
        if isinstance(value, list) and items:
            # A tuple has a schema for each place, and its last may repeat.
            each = items if isinstance(items, list) else [items]
            return [self._apply(each[min(n, len(each) - 1)], item) for n, item in enumerate(value)]
        return value

    def _member(self, union: Schema, value: Any) -> Any:
        choices = self._choices(union)
        best = max(choices, key=lambda choice: self._fit(choice, value))
        if isinstance(value, dict) and _name(best):
            if twins := self._twins.get((id(union), id(best))):
                fix = "Give each a field of its own, such as `kind: Literal['a'] = 'a'`"
                raise Indistinct(f"{twins} cannot be told apart once stored. {fix}")
            if sum(map(bool, map(_name, choices))) > 1:  # Even an unset field tells them apart.
                value = {str(key): item for key, item in value.items()}
        return self._apply(best, value)

    def _record(self, record: Schema, value: dict[str, Any]) -> dict[str, Any]:
        fields, computed, renamed = _fields(record), _computed(record), {}
        for key, item in value.items():
            if key in fields:
                name, field = fields[key]
                unset = is_unset(key) and item is None
                if not (unset and field["schema"].get("default", ...) is None):
                    read_as = key if _is_read_as(key, name, field) else name
                    renamed[read_as] = self._apply(field, item)
            elif key not in computed:
                renamed[key] = item
        return renamed

    def _core(self, schema: Schema) -> Schema:
        """Past references, defaults, validators and the like."""
        if "schema_ref" in schema:
            return self._core(self._named[schema["schema_ref"]])
        inner = next((schema[key] for key in _WRAPPED if key in schema), None)
        return schema if inner is None else self._core(inner)

    def _choices(self, union: Schema) -> list[Schema]:
        choices = union["choices"]
        listed = choices.values() if isinstance(choices, dict) else choices
        return [self._core(one[0] if isinstance(one, tuple) else one) for one in listed]

    def _fit(self, schema: Schema, value: Any) -> float:
        """How likely it is that this member of a union wrote the value."""
        if "choices" in schema:
            return max(self._fit(one, value) for one in self._choices(schema))
        if isinstance(value, list) or schema["type"] not in _RECORDS:
            wanted = "items_schema" if isinstance(value, list) else "values_schema"
            return -0.5 if wanted in schema else float("-inf")
        fields = _fields(schema)
        literals = ((key, self._core(field).get("expected")) for key, (_, field) in fields.items())
        misfits = sum(key in value and value[key] not in some for key, some in literals if some)
        return -len(value.keys() ^ {*fields, *_computed(schema)}) - misfits
