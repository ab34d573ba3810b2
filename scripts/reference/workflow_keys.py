"""From the JSON Schema of workflow files, which compose/syntax makes."""

from collections.abc import Iterator
from typing import Any

from scripts.reference._markdown import paragraphs, table
from stretto.compose.schema import workflow_schema
from stretto.compose.syntax.steps import COMMON, KINDS, VERTEX


def page() -> str:
    schema = workflow_schema()
    return paragraphs(
        "# Workflow keys",
        "Every key of a [workflow file](workflow-files.md). `@workflow` takes `limits`, "
        "`concurrency`, `schedule` and `labels` in the same form.",
        *_sections("## At the top level", schema),
        "## On any step",
        table(["Key", "Holds"], [(f"`{name}`", key.help) for name, key in COMMON.items()]),
        "## Kinds of step",
        "The first key of each table gives a step its kind.",
        *(
            one
            for name in KINDS
            for one in _sections(f"### `{name}`", schema["$defs"][f"{name}-keys"])
        ),
        *_sections("## On a step of a `dag`", VERTEX.schema),
    )


def _sections(title: str, record: dict[str, Any]) -> Iterator[str]:
    """The record's table, and then one for each of its keys that holds another record."""
    keys = record["properties"]
    marks = dict.fromkeys(record["required"], " (required)")
    rows = [(f"`{name}`{marks.get(name, '')}", key["description"]) for name, key in keys.items()]
    yield paragraphs(title, table(["Key", "Holds"], rows))
    for name, key in keys.items():
        if inner := _record_in(key):
            yield from _sections(f"#{title.split()[0]} In `{name}`", inner)


def _record_in(schema: dict[str, Any]) -> dict[str, Any] | None:
    if "properties" in schema:
        return schema
    return next(filter(None, map(_record_in, schema.get("anyOf", ()))), None)
