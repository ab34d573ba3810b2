"""The shapes of all that is not a step: names, numbers, durations and expressions."""

import re
from collections.abc import Callable
from types import MappingProxyType
from typing import Any

from stretto.compose.bounds import MAX_ITEMS
from stretto.compose.catalog import POOL_PATTERN
from stretto.compose.durations import DURATION_PATTERN, parse_duration, parse_wait
from stretto.compose.expressions import Template
from stretto.compose.hints import choices, describe
from stretto.compose.labels import LABEL_NAME, NAME_RULE
from stretto.compose.nodes import Tolerance, Where
from stretto.compose.syntax.shapes import Mismatch, SyntaxReader, ValueShape, mapping_of, scalar

#: Stands in for an expression that could not be read.
UNREAD = Template.of(None)
#: Stands in for a `with` or a `set` that could not be read.
UNREAD_MAPPING: MappingProxyType[str, Template] = MappingProxyType({})

_TYPES = ["string", "integer", "number", "boolean", "array", "object", "any"]
_PYTHON_TYPES = {"str": "string", "float": "number", "list": "array", "dict": "object"}
_PERCENT = r"^(100(\.0+)?|[0-9]{1,2}(\.[0-9]+)?) ?%$"


def _matching(expected: str, pattern: str, stand_in: str | None = None) -> ValueShape:
    fits = re.compile(pattern).fullmatch
    schema = {"type": "string", "pattern": f"^{pattern}$"}
    return scalar(expected, lambda value: isinstance(value, str) and fits(value), schema, stand_in)


def whole(minimum: int) -> ValueShape:
    """A whole number. As in JSON Schema, `1e6` is one."""
    number = scalar(
        f"a whole number, {minimum} or more",
        lambda value: type(value) in (int, float) and value >= minimum and value % 1 == 0,
        {"type": "integer", "minimum": minimum},
    )
    return ValueShape(lambda *place: int(number.read(*place)), number.schema)


def _state_key(_: SyntaxReader, value: Any, where: Where) -> str:
    if not isinstance(value, str):
        raise Mismatch.of(value, where, "the name of a state key", "Put it in quotes.")
    if not value or value.startswith("$"):
        raise Mismatch(
            f"{value!r} cannot be a state key: it must not be empty or begin with `$`.",
            "Write a plain name, such as `summary`.",
        )
    return value


def _timing(parse: Callable[[Any], Any], value: Any) -> Any:
    try:
        return parse(value)
    except ValueError as error:
        cause, _, fix = str(error).rpartition(". ")
        raise Mismatch(f"{cause}.", fix) from None


def _timeout(_: SyntaxReader, value: Any, where: Where) -> Any:
    if seconds := _timing(parse_duration, value):
        return seconds
    raise Mismatch("A timeout of 0 lets nothing finish.", "Give a longer one, or leave it out.")


def _backoff(_: SyntaxReader, value: Any, where: Where) -> Any:
    if value and isinstance(value, list):
        return tuple(_timing(parse_duration, one) for one in value)
    return _timing(parse_duration, value)


def _or_expression(shape: ValueShape) -> ValueShape:
    def read(reader: SyntaxReader, value: Any, where: Where) -> Any:
        is_expression = isinstance(value, str) and "${" in value
        return Template.of(value) if is_expression else shape.read(reader, value, where)

    return ValueShape(read, {"anyOf": [shape.schema, {"type": "string", "pattern": r"\$\{"}]})


def _wait(_: SyntaxReader, value: Any, where: Where) -> Template:
    template = Template.of(value)
    if template.constant or not isinstance(value, str):
        _timing(parse_wait, value)
    return template


def _condition(_: SyntaxReader, value: Any, where: Where) -> Template:
    if not isinstance(value, str | bool):
        raise Mismatch.of(value, where, "a condition", "Write one such as `score > 0.5`.")
    return Template.bare(value)


def _items(_: SyntaxReader, value: Any, where: Where) -> Template:
    if not isinstance(value, str | list):
        raise Mismatch.of(value, where, "a list or an expression", "For a map, use `keys(map)`.")
    if isinstance(value, list) and len(value) > MAX_ITEMS:
        cause = f"`each` has {len(value):,} items, over the limit of {MAX_ITEMS:,}."
        raise Mismatch(cause, "Group them into batches.")
    return Template.bare(value)


def _tolerance(reader: SyntaxReader, value: Any, where: Where) -> Tolerance:
    if isinstance(value, str) and (match := re.match(_PERCENT, value)):
        return Tolerance(float(match[1]), percent=True)
    try:
        return Tolerance(COUNT.read(reader, value, where))
    except Mismatch:
        cause = f"`tolerate` takes a count or a percentage, not {describe(value)}."
        raise Mismatch(cause, "Write one such as 5 or 2%.") from None


def _choices(_: SyntaxReader, value: Any, where: Where) -> Template:
    if not (isinstance(value, list) and value) and not (isinstance(value, str) and "${" in value):
        raise Mismatch.of(value, where, "a list of answers", "Write one such as [yes, no].")
    return Template.of(value)


def _schema(_: SyntaxReader, value: Any, where: Where) -> dict[str, Any]:
    if isinstance(value, str):
        value = {"type": value}
    if not isinstance(value, dict):
        fix = f"Write one of {', '.join(_TYPES)}. A default goes in `{{default: …}}`."
        raise Mismatch.of(value, where, "a type or a JSON Schema", fix)
    name = value.get("type")
    if isinstance(name, str) and name not in (*_TYPES, "null"):
        fix = choices(_PYTHON_TYPES.get(name, name).upper(), _TYPES, "The types")
        raise Mismatch(f"Unknown type {name!r}.", fix)
    return {key: item for key, item in value.items() if (key, item) != ("type", "any")}


def _router(reader: SyntaxReader, value: Any, where: Where) -> Any:
    name = NAME.read(reader, value, where)
    return f"{name}_router" if name in ("static", "semantic", "llm", "hybrid") else name


def one_of(*words: str) -> ValueShape:
    expected = f"{', '.join(words[:-1])} or {words[-1]}"
    return scalar(expected, lambda value: value in words, {"enum": list(words)}, words[0])


TEXT = scalar("text", lambda value: isinstance(value, str), {"type": "string"}, "")
# A name that could not be read is "", which the checks pass over.
NAME = _matching("a name", r"(?!\$\{)(?=[^\x00-\x1f\x7f]{1,200}$)\S(?:.*\S)?", "")
ROUTER = ValueShape(_router, NAME.schema, "")
VARIABLE = _matching("a name of letters, digits and `_`", r"[A-Za-z_][A-Za-z0-9_]*", "item")
POOL = _matching(
    "a name of letters, digits, `_` and `-`, other than the reserved `control`",
    POOL_PATTERN,
)
STATE_KEY = ValueShape(_state_key, {"type": "string", "pattern": "^[^$]"})

FLAG = scalar("true or false", lambda value: isinstance(value, bool), {"type": "boolean"}, False)
COUNT = whole(0)
POSITIVE = whole(1)
AMOUNT = scalar(
    "a number, 0 or more",
    lambda value: type(value) in (int, float) and value >= 0,
    {"type": "number", "minimum": 0},
)
TOLERANCE = ValueShape(
    _tolerance, {"type": ["integer", "string"], "minimum": 0, "pattern": _PERCENT}, Tolerance()
)

DURATION = ValueShape(
    lambda _, value, where: _timing(parse_duration, value),
    {"type": ["number", "string"], "minimum": 0, "pattern": DURATION_PATTERN},
)
_DELAYS = {"type": "array", "items": DURATION.schema, "minItems": 1}
BACKOFF = _or_expression(ValueShape(_backoff, {"anyOf": [DURATION.schema, _DELAYS]}))
TIMEOUT = _or_expression(ValueShape(_timeout, {**DURATION.schema, "exclusiveMinimum": 0}))
WAIT = ValueShape(_wait, {"type": ["number", "string"], "minimum": 0}, UNREAD)

VALUE = ValueShape(lambda _, value, where: Template.of(value), {}, UNREAD)
CONDITION = ValueShape(_condition, {"type": ["string", "boolean"]}, UNREAD)
ITEMS = ValueShape(_items, {"type": ["string", "array"], "maxItems": MAX_ITEMS}, UNREAD)
CHOICES = ValueShape(_choices, {"type": ["string", "array"], "minItems": 1})
SCHEMA = ValueShape(_schema, {"anyOf": [{"enum": [*_TYPES, "null"]}, {"type": "object"}]}, {})
ARGUMENTS = mapping_of(TEXT, VALUE, UNREAD_MAPPING)
ASSIGNMENTS = mapping_of(STATE_KEY, VALUE, UNREAD_MAPPING)
LABELS = mapping_of(_matching(f"a name of {NAME_RULE}", LABEL_NAME, ""), VALUE, {})
