"""From the OpenAPI document, and so from the routes in ops/api."""

import json
from collections.abc import Iterator
from typing import Any
from unittest.mock import Mock

from scripts.reference._markdown import paragraphs, table
from stretto.compose.references import referenced
from stretto.ops.api.app import create_app
from stretto.ops.api.http.problems import PROBLEM_KINDS

Json = dict[str, Any]

#: What FastAPI says of a reply by default.
_UNDESCRIBED = "Successful Response"
_INTRODUCTION = """
[How do I submit runs over HTTP?](../how-to/submit-over-http.md) is the place to begin. A server's
`/openapi.json` has this page's facts, and the type of every field.

Each request under `/v1` needs the header `Authorization: Bearer KEY`. A `GET` needs the
[scope](../how-to/manage-api-keys.md) `read`, unless it names another. A list comes as pages of
`{items, next}`: pass `next` as `cursor` until it is null. [MCP](../how-to/serve-mcp-tools.md) is at
`POST /v1/mcp`.
"""
_ERRORS = """
Each error is an RFC 9457 problem document. Its `type` is `urn:stretto:problem:` and one of these
names, or else `about:blank`.
"""


def page() -> str:
    document: Json = create_app(Mock()).openapi()  # Describing a route needs no backend.
    sections: dict[str, list[str]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = _route(operation, document)
            sections.setdefault(operation["tags"][0], []).append(
                paragraphs(f"### {method.upper()} {path}", route)
            )
    kinds = sorted(set(PROBLEM_KINDS.values()), key=lambda kind: (kind.status, kind.name))
    return paragraphs(
        "# HTTP API",
        _INTRODUCTION,
        f"> {document['info']['description']}",
        *(paragraphs(f"## {tag.capitalize()}", *routes) for tag, routes in sections.items()),
        "## Errors",
        _ERRORS,
        table(
            ["Status", "Name", "Title"], [(str(k.status), f"`{k.name}`", k.title) for k in kinds]
        ),
        "Any route under `/v1` may also answer:",
        table(
            ["Status", "Cause"],
            [(code, one["description"]) for code, one in _common_errors(document).items()],
        ),
    )


def _route(operation: Json, document: Json) -> str:
    rows = [
        (f"`{one['name']}`", one["in"], _meaning(one["schema"], one["required"], document))
        for one in operation.get("parameters", ())
        if one["in"] != "path" or "enum" in _resolved(one["schema"], document)
    ]
    body = _content(operation.get("requestBody", {}), document)
    for name, field in body.get("properties", {}).items():
        required = name in body.get("required", ())
        rows.append((f"`{name}`", "body", _meaning(field, required, document)))
    return paragraphs(
        f"**{operation['summary'].capitalize()}.** {operation.get('description', '')}",
        body.get("description"),
        table(["Parameter", "In", "Meaning"], rows),
        "\n".join(_replies(operation["responses"], document)),
    )


def _replies(responses: Json, document: Json) -> Iterator[str]:
    common = _common_errors(document)
    for code, response in responses.items():
        if response == common.get(code):
            continue
        said = "" if response["description"] == _UNDESCRIBED else f" {response['description']}"
        fields = _content(response, document).get("properties", {})
        if "items" in fields:
            item = _resolved(fields["items"]["items"], document)
            yield f"- {code}: a page of {_listed(item.get('properties', {})) or 'names'}.{said}"
        elif fields:
            yield f"- {code}: {_listed(fields)}.{said}"
            for name, field in fields.items():
                if "description" in field:
                    yield f"  - `{name}`: {field['description']}"
        else:
            yield f"- {code}: {response['description']}"


def _common_errors(document: Json) -> Json:
    """Submitting a run has all of them, and none of its own."""
    responses = document["paths"]["/v1/runs"]["post"]["responses"]
    return {code: response for code, response in responses.items() if code >= "400"}


def _meaning(schema: Json, required: bool, document: Json) -> str:
    resolved = _resolved(schema, document)
    values = _resolved(resolved.get("items", resolved), document).get("enum")
    default = schema.get("default")
    return paragraphs(
        "Required." if required else None,
        schema.get("description"),
        values and f"Values: {_listed(values)}.",
        f"Default: `{json.dumps(default)}`." if default else None,
        f"At most {schema['maximum']:,.0f}." if "maximum" in schema else None,
    )


def _content(message: Json, document: Json) -> Json:
    """The schema of a request's or a response's JSON."""
    content = message.get("content", {}).get("application/json", {})
    return _resolved(content.get("schema", {}), document)


def _resolved(schema: Json, document: Json) -> Json:
    """Through a reference, and past an alternative of null."""
    first: Json = schema.get("anyOf", [schema])[0]
    found: Json = referenced(document, first["$ref"]) if "$ref" in first else first
    return found


def _listed(names: Json | list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
