"""Reads `-i NAME=VALUE` and `--inputs FILE`. Mistakes raise `InvalidInput`."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from stretto.compose.bounds import MAX_VALUE_BYTES
from stretto.compose.documents.files import read_data
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.hints import describe
from stretto.compose.numbers import DoubtfulNumber
from stretto.compose.references import referenced
from stretto.compose.text import UnreadableFile, read_text
from stretto.compose.typed import check_numbers, from_text

#: The JSON Schema of each input that a workflow declares.
Schemas = Mapping[str, Mapping[str, Any]]

#: The key with which `as_typed` marks the schema of a `Decimal`.
_IS_DECIMAL = "$decimal"
_DATA_SUFFIXES = (".json", ".yaml", ".yml")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".ods")


def split_assignments(assignments: Sequence[str], flag: str = "-i") -> dict[str, str]:
    """The text of each `NAME=VALUE`, by its name."""
    texts, problems = {}, []
    for name, equals, text in (assignment.partition("=") for assignment in assignments):
        if not equals:
            fix = f"Write `{flag} NAME=VALUE`, or `{flag} NAME=@FILE`."
            problems.append(Problem(f"`{flag} {name}` has no value.", fix))
        elif name in texts:
            fix = f"Give it once. A list is written as `{flag} {name}='[1, 2]'`."
            problems.append(Problem(f"{name!r} is given twice.", fix))
        texts[name] = text
    if problems:
        raise InvalidInput(problems)
    return texts


def read_assigned(texts: Mapping[str, str], schemas: Schemas) -> dict[str, Any]:
    """Each text as its input's type."""
    return {name: read_value(text, schemas.get(name, {})) for name, text in texts.items()}


def as_typed(schemas: Schemas) -> Schemas:
    """Those of a function's annotations, reduced to the type by which a text is read."""
    return {name: _main_type(schema, schema.get("$defs", {})) for name, schema in schemas.items()}


def _main_type(schema: Mapping[str, Any], shared: Mapping[str, Any]) -> Mapping[str, Any]:
    if "$ref" in schema:
        schema = referenced({"$defs": shared}, schema["$ref"]) or schema
    options = [one for one in schema.get("anyOf", ()) if one != {"type": "null"}]
    if len(options) == 1:
        return _main_type(options[0], shared)
    is_decimal = [one.get("type") for one in options] == ["number", "string"]  # As pydantic has it.
    return {**schema, "$defs": shared, _IS_DECIMAL: is_decimal}


def read_inputs_file(path: Path) -> dict[str, Any]:
    """A JSON or YAML file that maps names to values."""
    if "=" in str(path) and not path.exists():
        raise InvalidInput([Problem("`--inputs` takes a file.", "For one value, write `-i`.")])
    if path.suffix.lower() in _TABLE_SUFFIXES:
        cause = "`--inputs` reads JSON or YAML, not a table."
        fix = "Give each input as `name: value`, or pass CSV as one input's text: `-i NAME=@FILE`."
        raise InvalidInput([Problem(cause, fix, str(path))])
    data = read_data(path, limit=MAX_VALUE_BYTES).data
    if not isinstance(data, dict | None):
        cause = f"The file holds {describe(data)}, not a mapping."
        fix = "Give each input as `name: value`."
        raise InvalidInput([Problem(cause, fix, str(path))])
    return data or {}


def unquoted(values: Mapping[str, Any], schemas: Schemas) -> dict[str, Any]:
    """With numbers and booleans in place of their text, which is how spreadsheets export them."""
    return dict(values) | {
        name: from_text(schema, values[name])
        for name, schema in schemas.items()
        if isinstance(values.get(name), str)
        and schema.get("type") in ("integer", "number", "boolean")
    }


def read_value(text: str, schema: Mapping[str, Any]) -> Any:
    """`@path` stands for a file's content, and `@@` for `@`."""
    if not text.startswith("@") or text.startswith("@@"):
        return _typed(schema, text.removeprefix("@"))
    path = Path(text[1:]).expanduser() if text.startswith("@~/") else Path(text[1:])
    if schema.get("type") in ("array", "object") and path.suffix.lower() in _DATA_SUFFIXES:
        return read_data(path, limit=MAX_VALUE_BYTES).data
    try:
        return _typed(schema, read_text(path))
    except UnreadableFile as error:
        raise InvalidInput([error.problem]) from None


def _typed(schema: Mapping[str, Any], text: str) -> Any:
    if schema.get(_IS_DECIMAL) and re.fullmatch(r"-?\d+\.\d+", text.strip()):
        return Decimal(text)  # A float would drop the last digit of 19.90.
    try:
        check_numbers(schema, text)
    except DoubtfulNumber as doubt:
        raise InvalidInput([Problem(*doubt.args)]) from None
    return from_text(schema, text)
