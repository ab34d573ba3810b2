"""Checks that the keys of an `ask` agree."""

from stretto.compose.checks.schemas import schema_faults, value_faults
from stretto.compose.documents.document import Document
from stretto.compose.nodes import Ask


def check_ask(node: Ask, document: Document) -> None:
    schema, at = node.schema or {}, node.where
    if node.choices and node.schema is not None:
        document.report(at, "An `ask` takes `choices` or `schema`, not both.", "Leave one out.")
    elif faults := schema_faults(schema):
        document.report((*at, "schema"), f"Bad JSON Schema: {faults[0]}.", "Correct the schema.")
    elif node.default and node.default.constant and node.default.source is not None:
        if node.choices and node.choices.constant:
            schema = {"enum": node.choices.render({})}
        for fault in value_faults(schema, node.default.render({})):
            cause = f"The default is not an answer that the question takes: {fault}."
            document.report((*at, "default"), cause, "Change it, or make it null.")
