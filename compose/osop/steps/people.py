"""Human nodes, which are questions."""

import json
from typing import Any

from stretto.compose.answers import VERDICTS
from stretto.compose.expressions.escaping import escape
from stretto.compose.osop import cel, decisions, results, templates
from stretto.compose.osop.model import OsopNode
from stretto.compose.osop.names import EvaluationPoint, NameResolver
from stretto.compose.osop.steps import agents
from stretto.compose.verdicts import is_yes

CHOICES = ["approve", "reject"]


def human(node: OsopNode, names: NameResolver, at: EvaluationPoint) -> dict[str, Any]:
    text = templates.evaluated(node.text("prompt") or node.purpose, names, at)
    return {"ask": text + evidence(node, names, at), **node.asking}


def evidence(node: OsopNode, names: NameResolver, at: EvaluationPoint) -> str:
    shown = agents.context(node, names, at)
    return "".join(f"\n{escape(name)}: {cel.embed(code)}" for name, code in shown.items())


def answer(node: OsopNode) -> dict[str, Any]:
    """The `ask` keys for its answer, known only once all that reads it is translated."""
    if options := decisions.options(node):
        return {"choices": escape(options)}
    if not results.wanted(node) and decisions.judges(node):
        return {"choices": CHOICES}
    schema = _schema(node)
    if schema.get("enum"):
        return {"choices": escape(list(schema["enum"]))}
    if node.verdicts:
        schema = schema | {VERDICTS: {name: decisions.words(node, name) for name in node.verdicts}}
    return {"schema": schema} if schema else {}


def guidance(node: OsopNode) -> str:
    """Tells a person what the workflow will look for."""
    parts = []
    for name, schema in _fields(node).items() if results.wanted(node) else ():
        examples = " or ".join(json.dumps(one) for one in schema.get("examples", ()))
        parts.append(f"{name} (such as {examples})" if examples else name)
    return str(escape(f"\n\nAnswer with: {', '.join(parts)}.")) if parts else ""


def _schema(node: OsopNode) -> dict[str, Any]:
    match list((fields := _fields(node)).values()):
        case []:
            return {}
        case [dict(schema)]:
            # That a condition compares a declared output with text does not make it text.
            guessed = any(not port.schema for port in node.outputs.values())
            if guessed and schema.get("type") != "boolean" and "enum" not in schema:
                return {key: schema[key] for key in ("examples",) if key in schema}
            return schema
    return {"type": "object", "properties": fields}


def _fields(node: OsopNode) -> dict[str, Any]:
    """The schema of each. A verdict's first example is a yes, which a rehearsal takes."""
    fields = results.wanted(node)
    if decisions.options(node):
        return fields
    for name in node.verdicts:
        words = sorted(decisions.words(node, name), key=is_yes, reverse=True)
        examples = words if words and is_yes(words[0]) else [CHOICES[0], *(words or CHOICES[1:])]
        known = fields.get(name, {})
        fields[name] = known if "enum" in known else known | {"examples": examples}
    return fields
