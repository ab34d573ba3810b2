"""From stored values to objects of an annotated type."""

from collections.abc import Callable
from typing import Any, Literal

import pydantic_core
from pydantic import ConfigDict, TypeAdapter, ValidationError

from stretto.compose.tagged import Tagged, is_json, untag
from stretto.skills.values.records import restore_unset
from stretto.skills.values.renaming import Renaming

_LENIENT = ConfigDict(arbitrary_types_allowed=True, ser_json_inf_nan="constants")
#: Annotates a parameter of a built-in skill that wants stored values, with their tags.
STORED = object()
#: pydantic reads these from objects just as it does from JSON, and copies them. That spares a
#: large value being written out and parsed.
_SIMPLE = {"tuple", "typed-dict", "typed-dict-field", "list", "dict", "nullable"}
_SIMPLE |= {"str", "int", "float", "bool", "none"}
#: People write these in many ways, and pydantic's message does not say which one it takes.
_EXAMPLES = {
    "date_parsing": "2024-03-15",
    "date_from_datetime_parsing": "2024-03-15",
    "datetime_parsing": "2024-03-15T09:30:00Z",
    "datetime_from_date_parsing": "2024-03-15T09:30:00Z",
    "time_parsing": "09:30",
    "decimal_parsing": "1200.50",
}


class ValueReader:
    """Validates and writes values of one type."""

    def __init__(self, boxed: TypeAdapter[Any]) -> None:
        """`boxed` validates a 1-tuple of the type."""
        self.boxed = boxed
        self._rename = Renaming(boxed.core_schema)
        self.has_defaults = "default" in self._rename.kinds
        #: Whether it runs code of its own, which may change even plain JSON.
        self.has_validators = any(kind.startswith("function-") for kind in self._rename.kinds)
        #: A field that is written under another name than it is read by is given by its own.
        self._by_name = self._rename.always or None
        self._is_simple = self._rename.kinds <= _SIMPLE and not (
            self._rename.always or self._rename.takes_extras
        )

    @classmethod
    def of(cls, kind: Any, config: ConfigDict = _LENIENT) -> "ValueReader":
        # In a tuple, as pydantic refuses a config for a type that has its own.
        boxed: TypeAdapter[Any] = TypeAdapter(tuple[kind], config=config)
        boxed.rebuild()  # Raises now if an annotation names what is not defined.
        return cls(boxed)

    def validate(self, value: Any) -> Any:
        return self.boxed.validator.validate_python((value,))[0]

    def dump(
        self,
        value: Any,
        mode: Literal["json", "python"],
        fallback: Callable[[Any], Any] | None = None,
    ) -> Any:
        return self.boxed.serializer.to_python(
            (value,), mode=mode, by_alias=True, warnings=False, fallback=fallback
        )[0]

    def read(self, stored: Any) -> Any:
        """A new object, which shares nothing with the stored value. Raises `ValueError`."""
        if is_json(stored) and not self._rename.text_is_a_choice:
            try:
                if self._is_simple:
                    return self.validate(stored)
            except ValidationError:
                pass  # It is refused again below, in JSON's terms.
            return self._from_json(self._rename([stored]) if self._rename.always else [stored])
        renames = self._rename.always or self._rename.has_null_defaults
        value = self._from_objects(self._rename([stored]) if renames else [stored])
        if self.has_defaults:
            restore_unset(value, stored)
        return value

    def _from_objects(self, boxed: Any) -> Any:
        while True:
            try:
                return self.boxed.validator.validate_python(untag(boxed), by_name=self._by_name)[0]
            except ValidationError as error:
                # What is refused as an object is offered as text, such as a UUID for a `str`.
                refused = [found["input"] for found in error.errors(include_url=False)]
                boxed, before = _as_text(boxed, refused), boxed
                if boxed is before:
                    return self._from_json(_as_text(boxed, None))

    def _from_json(self, boxed: Any) -> Any:
        """Only in JSON does a strict type take a mapping for a model, or a list for a set."""
        text = pydantic_core.to_json(boxed)
        return self.boxed.validator.validate_json(text, by_name=self._by_name)[0]


def _as_text(value: Any, refused: list[Any] | None) -> Any:
    """Without the tags of these objects, or of all. If it has none, it is the very same value."""
    gone = {(type(one), str(one)) for one in refused or () if not isinstance(one, dict | list)}
    changed = False

    def strip(item: Any) -> Any:
        nonlocal changed
        if isinstance(item, list):
            return list(map(strip, item))
        if isinstance(item, dict):
            return {strip(key): strip(inner) for key, inner in item.items()}
        if not isinstance(item, Tagged):
            return item
        if item.kind == "bytes":  # Their text is base64, which no one who wants text means.
            return item.value if refused is None else item
        if refused is None or (type(real := item.value), str(real)) in gone:
            changed = True
            return str(item)
        return item

    stripped = strip(value)
    return stripped if changed or refused is None else value


def why_unread(error: ValueError) -> str:
    """What a `ValueReader` found, without the value, and without the tuple that it is boxed in."""
    return explain(error, skip=1) if isinstance(error, ValidationError) else str(error)


def explain(error: ValidationError, skip: int = 0) -> str:
    """pydantic's findings on one line, without the values, which may be secret.

    `skip` leaves out so many parts from the start of each one's place.
    """
    findings = error.errors(include_url=False, include_input=False)
    return "; ".join(
        f"{'.'.join(map(str, found['loc'][skip:]))}: {_message(found)}".removeprefix(": ")
        for found in findings[:10]
    )


def _message(found: pydantic_core.ErrorDetails) -> str:
    message = found["msg"].replace("Value error, ", "")
    example = _EXAMPLES.get(found["type"])
    return f"{message}. Write it like {example}" if example else message
