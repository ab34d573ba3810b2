import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from stretto.compose.documents.yaml import read_yaml
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.parse import parse_workflow
from stretto.compose.schema import workflow_schema
from stretto.compose.syntax.steps import KINDS
from stretto.compose.syntax.workflow import WORKFLOW

DOCS = Path(__file__).parents[2] / "docs"
KEYS = (DOCS / "reference/workflow-keys.md").read_text(encoding="utf-8")
REFERENCE = (DOCS / "reference/workflow-files.md").read_text(encoding="utf-8")

GOOD = [
    "steps: []",
    "steps: {skill: a, with: {b: [1]}, timeout: 1.5m, retries: 0, backoff: 0, pool: a_b-1}",
    "steps: {skill: a, with: null, id: a b, as: b, fallback: {sleep: 1}, undo: []}",
    "steps: {parallel: [{set: {a: 1}}, [{fail: x}]], concurrency: 1}",
    "steps: {each: xs, do: [], item: x, tolerate: 2.5%, errors: e}",
    "steps: {match: {when: true, do: []}, else: {while: a, do: [], max: 0}}",
    "steps: {dag: [{skill: a}, {id: b, needs: a, when: c, call: d/e.yaml}]}",
    "steps: {plan: a, among: b, replan: c}",
    "{steps: [], inputs: {a: any, b: {enum: [1]}}, state: {a: add}, limits: {steps: 1e3}}",
    *re.findall(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL),
]
BAD = [
    "name: a",
    "steps: null",
    "steps: [a]",
    "steps: [[]]",
    "steps: {id: a}",
    "steps: {skill: ''}",
    "steps: {skill: '${a}'}",
    "steps: {skill: a, set: {}}",
    "steps: {skill: a, needs: b}",
    "steps: {skill: a, retries: -1}",
    "steps: {skill: a, retries: true}",
    "steps: {skill: a, timeout: 0}",
    "steps: {skill: a, timeout: 5 minutes}",
    "steps: {skill: a, pool: control}",
    "steps: {skill: a, pool: a b}",
    "steps: {set: {$a: 1}}",
    "steps: {set: {'': 1}}",
    "steps: {each: 3, do: []}",
    "steps: {each: a, do: [], tolerate: 101%}",
    "steps: {each: a, do: [], item: my-item}",
    "steps: {if: a}",
    "steps: {match: [{when: a}]}",
    "steps: {parallel: [], concurrency: 0}",
    "steps: {dag: [{skill: a, after: b}]}",
    "{steps: [], inputs: {a: text}}",
    "{steps: [], limits: {usd: null}}",
    "{steps: [], limits: {cost: 1}}",
    "{steps: [], allowed_compositions: [[a]]}",
]


def test_the_published_schema_is_current():
    published = json.loads((DOCS / "workflows/workflow.schema.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(published)
    assert published == workflow_schema(), (
        "Run: python -m stretto.compose.schema > docs/workflows/workflow.schema.json"
    )


@pytest.mark.parametrize("text", GOOD + BAD)
def test_the_schema_agrees_with_the_parser(text):
    data = read_yaml(text, "sample").data
    try:
        parse_workflow(data)
        parses = True
    except InvalidWorkflow:
        parses = False
    assert parses == Draft202012Validator(workflow_schema()).is_valid(data) == (text in GOOD)


def test_the_reference_names_every_key():
    keys = {*WORKFLOW.keys, *(key for kind in KINDS.values() for key in kind.record.keys)}
    assert {key for key in keys if f"`{key}`" not in KEYS} == set()
