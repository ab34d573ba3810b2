"""A JSON Schema of workflow files, for editors. `python -m stretto.compose.schema` prints it."""

import json
from dataclasses import replace
from typing import Any

from stretto.compose.syntax.shapes import Record, one_or_more
from stretto.compose.syntax.steps import COMMON, KINDS, STEP, VERTEX
from stretto.compose.syntax.workflow import WORKFLOW


def workflow_schema() -> dict[str, Any]:
    """Describe the syntax. Names and expressions are beyond a schema, and left to the checks."""
    definitions = {
        "steps": one_or_more(STEP).schema,
        "step": _step(Record("a step", COMMON)),
        "dag": one_or_more(replace(STEP, schema={"$ref": "#/$defs/vertex"})).schema,
        "vertex": _step(Record("a step", {**COMMON, **VERTEX.keys})),
        **{f"{name}-keys": _own_keys(kind.record) for name, kind in KINDS.items()},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Stretto workflow",
        **WORKFLOW.schema,
        "$defs": definitions,
    }


def _own_keys(record: Record) -> dict[str, Any]:
    own = {name: key for name, key in record.keys.items() if name not in COMMON}
    return {**Record(record.title, own).schema, "additionalProperties": True}


def _step(shared: Record) -> dict[str, Any]:
    # The key that is present picks the kind, so an editor reports that kind's errors alone.
    kinds = [
        {
            "if": {"required": [name]},
            "then": {
                "$ref": f"#/$defs/{name}-keys",
                "propertyNames": {"enum": list({**kind.record.keys, **shared.keys})},
            },
        }
        for name, kind in KINDS.items()
    ]
    offered = {name: {"description": kind.record.keys[name].help} for name, kind in KINDS.items()}
    return {
        "type": "object",
        "properties": {**offered, **shared.schema["properties"]},
        "anyOf": [{"required": [name]} for name in KINDS],
        "allOf": kinds,
    }


if __name__ == "__main__":
    print(json.dumps(workflow_schema(), indent=2))
