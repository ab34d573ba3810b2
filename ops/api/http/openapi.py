"""The OpenAPI document: FastAPI's, with authentication and the problem documents added."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from stretto.engine.client.wire import TOO_LARGE
from stretto.engine.ledger.reports import Event
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.problems import MEDIA_TYPE, ProblemDocument

SCHEMAS = "#/components/schemas/"

_PROMISE = (
    "Durable, budgeted workflows of Python skills. What is described here stays, but responses may "
    "gain fields and values. Cursors, step paths, the wording of messages, the names of these "
    "schemas and everything under `/console` are internal."
)
_OF_ALL = {
    "401": "The API key is missing, unknown or revoked.",
    "403": "The API key does not allow it.",
    "422": "A parameter or the body is not valid, or a value is nested too deeply.",
    "429": "There are too many requests. See `Retry-After`.",
    "503": "Redis is full or absent, or another store is. See `Retry-After`.",
}
_OF_BODIES = {
    "400": "The body is not JSON.",
    "408": "The body has stopped arriving.",
    "413": TOO_LARGE,
    "415": "The body's type is not JSON.",
}


def problem(description: str) -> dict[str, Any]:
    schema = {"$ref": SCHEMAS + ProblemDocument.__name__}
    return {"description": description, "content": {MEDIA_TYPE: {"schema": schema}}}


def document(app: FastAPI) -> dict[str, Any]:
    found = get_openapi(
        title="Stretto",
        version=version("stretto"),
        description=_PROMISE,
        routes=app.routes,
    )
    for path, operations in found["paths"].items():
        for operation in operations.values() if path.startswith(PREFIX) else ():
            errors = _OF_ALL | (_OF_BODIES if "requestBody" in operation else {})
            responses = operation["responses"] | {code: problem(errors[code]) for code in errors}
            operation["responses"] = dict(sorted(responses.items()))
            operation["security"] = [{"key": []}]
    components = found["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    for model in (ProblemDocument, Event):
        schema = TypeAdapter[Any](model).json_schema(ref_template=SCHEMAS + "{model}")
        components["schemas"] |= schema.pop("$defs", {}) | {model.__name__: schema}
    return found
