"""Reads what was typed, and finds every field that is wrong. The engine still judges the whole."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from stretto.compose.checks.schemas import value_faults
from stretto.compose.documents.files import without_repeats
from stretto.compose.documents.plain import TOO_DEEP
from stretto.compose.errors import Problem
from stretto.compose.numbers import exact_float
from stretto.compose.typed import check_numbers, from_text
from stretto.ops.api.service.nesting import shallow
from stretto.ops.console.forms.fields import Field
from stretto.ops.console.web.refusal import FormRefused
from stretto.ops.console.web.view import Fields
from stretto.ops.escaping import escaped

_ABSENT = object()


class FormReader:
    """As a context manager, it raises `FormRefused` for all that was wrong inside it."""

    def __init__(self, given: Fields) -> None:
        self._given = given
        self._faults: dict[str, Problem] = {}

    def __enter__(self) -> "FormReader":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._faults and kind is None:
            raise FormRefused(self._faults)

    def refuse(self, key: str, cause: str, fix: str = "") -> None:
        self._faults[key] = Problem(cause, fix)

    def name(self, key: str) -> str | None:
        """Such as a tenant's, around which a space is a slip that no one can see."""
        return self._given.get(key, "").strip() or None

    def whole_number(self, key: str, label: str, least: int, most: int) -> int | None:
        text = self.name(key) or ""
        if re.fullmatch("[0-9]{1,15}", text) and least <= int(text) <= most:
            return int(text)
        if text:
            self.refuse(key, f"{label} must be a whole number from {least:,} to {most:,}.")
        return None

    def choice(self, key: str, options: Sequence[Any]) -> Any:
        with self._marking(key, "That"):
            return _pick(options, self._given.get(key, ""))

    def json(self, key: str, label: str) -> Any:
        with self._marking(key, label):
            return _json(text) if (text := self.name(key)) else None

    def mapping(self, key: str, label: str) -> dict[str, Any]:
        value = self.json(key, label)
        if not isinstance(value, dict | None):
            self.refuse(key, f"{label} must be a JSON object.", 'Write {"name": value}.')
        return value if isinstance(value, dict) else {}

    def fields(self, fields: Sequence[Field]) -> dict[str, Any]:
        """One that is optional, has no default and was left empty is left out."""
        values = {}
        for field in fields:
            with self._marking(field.key, repr(field.label)):
                if (value := self._value(field)) is not _ABSENT:
                    values[field.name] = value
        return values

    @contextmanager
    def _marking(self, key: str, label: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, RecursionError) as error:
            cause = f"is refused: {TOO_DEEP}" if isinstance(error, RecursionError) else str(error)
            self.refuse(key, f"{label} {cause.rstrip('.')}.")

    def _value(self, field: Field) -> Any:
        control, text = field.control, self._given.get(field.key, "")
        if control == "group":  # It has a box to tick if it may be empty.
            return self.fields(field.fields) if text or not field.may_be_empty else _empty(field)
        # A page cannot show every character, so a default that was left alone is not read back.
        if control not in ("one", "some") and field.text and text == escaped(field.text):
            return field.default
        if not text.strip() and not (text and control == "text" and not field.required):
            return _empty(field)
        value = _typed(field, text, self._given.getlist(field.key))
        _check(field, value)
        return value


def _pick(options: Sequence[Any], place: str) -> Any:
    if place not in map(str, range(len(options))):
        raise ValueError("is not one of the choices. Reload the page")
    return options[int(place)]


def _empty(field: Field) -> Any:
    if field.may_be_empty:
        return None if field.required or field.default is not None else _ABSENT
    if field.control in ("some", "lines") or (
        field.control == "text" and field.default is not None
    ):
        _check(field, value := "" if field.control == "text" else [])
        return value
    raise ValueError("is empty. Choose one" if field.control == "one" else "is empty. Fill it in")


def _typed(field: Field, text: str, places: Sequence[str]) -> Any:
    match field.control:
        case "text":
            return text
        case "one":
            return _pick(field.options, text)
        case "some":
            picked = [_pick(field.options, one) for one in places]
            return field.default if list(places) == list(map(str, field.ticked)) else picked
        case "lines" if not (text.strip().startswith("[") and text.strip().endswith("]")):
            return [line.strip() for line in text.splitlines() if line.strip()]
        case "lines" | "json":
            return _json(text)
    try:
        check_numbers(field.schema, text)
        value = shallow(from_text(field.schema, text))
    except ValueError as error:
        raise ValueError(f"is refused: {error}") from None
    if field.control == "number" and isinstance(value, str):
        example = "1200" if field.schema["type"] == "integer" else "1200.5"
        kind = "a whole number" if field.schema["type"] == "integer" else "a number"
        raise ValueError(f"is not {kind}. Write plain digits, such as {example}")
    return value


def _check(field: Field, value: Any) -> None:
    """A part of a schema that refers to other parts cannot be applied by itself."""
    dialect = {name: field.root[name] for name in ("$schema",) if name in field.root}
    if "'$ref'" not in repr(field.schema):
        for fault in value_faults({**dialect, **field.schema}, value):
            raise ValueError(f"does not fit: {fault}")


def _json(text: str) -> Any:
    try:
        return shallow(
            json.loads(
                text,
                object_pairs_hook=without_repeats,
                parse_float=exact_float,
                parse_constant=_no_constant,
            )
        )
    except ValueError as error:
        raise ValueError(f"is not valid JSON: {error}") from None


def _no_constant(text: str) -> NoReturn:
    raise ValueError(f"it has no {text}")
