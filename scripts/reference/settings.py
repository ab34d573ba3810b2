"""From the descriptions of the fields of `Settings`."""

import json
import re
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ByteSize
from pydantic.fields import FieldInfo

from scripts.reference._markdown import paragraphs, table
from stretto.compose.durations import parse_duration
from stretto.engine.settings import Settings
from stretto.skills.settings import SkillSettings

_INTRODUCTION = """
A setting comes from a flag, or else from a variable such as `STRETTO_LEASE`, or else from
`stretto.toml` in the current folder. Settings are read once, when a process starts.
Stretto reads no `.env` file. To use one, run `set -a; . ./.env` in the shell first.

Write a duration as seconds, or as `250ms`, `30s`, `5m`, `2h` or `7d`. In a variable, a table is
JSON, and replaces the file's whole table.
"""
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def page() -> str:
    of_skills = SkillSettings.model_fields
    of_engine = {name: one for name, one in Settings.model_fields.items() if name not in of_skills}
    return paragraphs(
        "# Settings",
        _INTRODUCTION,
        "## The engine",
        *_tables(of_engine, "", {}),
        "## Built-in skills",
        *_tables(of_skills, "", {}),
    )


def _tables(fields: dict[str, FieldInfo], prefix: str, shown: dict[type, str]) -> Iterator[str]:
    """One for these fields, and a section for each table among them that is not yet `shown`."""
    rows, sections = [], []
    for name, field in fields.items():
        meaning = field.description or ""
        for model, path in _models(field.annotation, prefix + name):
            if model not in shown:
                shown[model] = path
                sections.append((model, path))
            anchor = re.sub(r"\W", "", shown[model].lower())
            meaning += f" See [`{shown[model]}`](#{anchor})."
        rows.append((f"`{name}`", _default(field), meaning))
    yield table(["Setting", "Default", "Meaning"], rows)
    for model, path in sections:
        yield f"### `{path}`"
        yield from _tables(model.model_fields, f"{path}.", shown)


def _models(annotation: Any, path: str) -> Iterator[tuple[type[BaseModel], str]]:
    """The models within a type, each with the name of its table in TOML."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, path
    for part in get_args(annotation):
        yield from _models(part, f"{path}.NAME" if get_origin(annotation) is dict else path)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, (), [], {}) or isinstance(value, BaseModel):
        return ""
    if BeforeValidator(parse_duration) in field.metadata:
        whole = (f"{value // size}{unit}" for unit, size in _UNITS.items() if value % size == 0)
        return f"`{next(whole, f'{value * 1000:g}ms')}`"
    if isinstance(value, ByteSize):
        return f"`{value.human_readable().replace('.0', '')}`"
    return f"`{json.dumps(sorted(value) if isinstance(value, frozenset) else value, default=str)}`"
