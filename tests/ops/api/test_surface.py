"""What the API has promised it keeps: surface.txt lists that, and may only gain lines."""

import inspect
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from stretto.ops.api.access.caller import Scope
from stretto.ops.api.http import problems
from stretto.ops.api.mcp.tools import CANCEL_RUN, GET_RUN
from stretto.ops.api.routes.mcp import serve_mcp
from tests.ops.api.routes import every_request
from tests.support.api import bearer
from tests.support.promises import assert_kept
from tests.support.steps import asked, call

PROMISED = Path(__file__).with_name("surface.txt")


def described(document):
    """Each route, parameter, field and value, by where it is, since schemas' names may change."""

    def resolved(schema):
        return document["components"]["schemas"].get(schema.get("$ref", "").split("/")[-1], schema)

    def fields(place, schema, sent):
        choices = [resolved(one) for one in schema.get("anyOf", [schema])]
        types = [one.get("type", "any") for one in choices]
        # A request may come to take a further type, but in a response that would be a change.
        yield from (f"{place}: {one}" for one in (types if sent else [" or ".join(types)]))
        for one in choices:
            yield from inside(place, one, sent)

    def inside(place, schema, sent):
        yield from (f"{place} = {value}" for value in schema.get("enum", ()))
        if sent and "properties" in schema:  # So one more field that must be sent is a change.
            yield f"{place} requires {sorted(schema.get('required', ()))}"
        for name, one in schema.get("properties", {}).items():
            yield from fields(f"{place}.{name}", one, sent)
        for keyword, mark in (("items", "[]"), ("additionalProperties", ".*")):
            if isinstance(schema.get(keyword), dict):
                yield from fields(place + mark, schema[keyword], sent)

    for name in ("ProblemDocument", "Event"):
        yield from fields(name, {"$ref": name}, False)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name, parameters = operation["operationId"], operation.get("parameters", ())
            yield f"{name} is {method.upper()} {path}"
            yield f"{name} requires {sorted(one['name'] for one in parameters if one['required'])}"
            for one in parameters:
                yield from fields(f"{name} {one['in']} {one['name']}", one["schema"], True)
            bodies = {"body": operation.get("requestBody", {}), **operation["responses"]}
            for label, body in bodies.items():
                for content in body.get("content", {}).values() if label[0] not in "45" else ():
                    yield from fields(f"{name} {label}", content["schema"], label == "body")


def rights(api):
    """Where each scope is let in. An admin's is everywhere."""
    for scope in set(Scope) - {Scope.ADMIN}:
        headers = bearer(api.new_key(scope, tenant="nobody"))
        for method, url, body in every_request(api, "ID", "NAME"):
            if api.request(method, url, json=body, headers=headers).status_code != 403:
                yield f"scope {scope} allows {method.upper()} {url.partition('?')[0]}"


def untyped(api):
    """The fields of errors and events, which the document leaves open, as one run has them."""
    steps = [{"id": "q", "ask": "Go?"}, {"skill": "chatty"}, call("work", fail_until=1)]
    run = api.cluster.submit(steps)
    asked(run)
    run.answer("yes")
    error = api.get(f"/v1/runs/{run.id}?wait=60").json()["error"]
    yield from (f"error.{name}" for name in error)
    for event in run.events():
        # The rest, such as `waited`, is left out when it is zero.
        sure = event.data.keys() & {"status", "kind", "id", "skill", "error"}
        names = sure if event.type == "step" else event.data
        yield from (f"event {event.type} data.{name}" for name in names)


def metrics(api):
    for family in text_string_to_metric_families(api.get("/metrics").text):
        labels = sorted({label for sample in family.samples for label in sample.labels})
        if not family.name.endswith("_created"):  # The library's own.
            yield f"metric {family.name} is a {family.type} by {labels}"


def tools():
    """MCP's endpoint, which the document leaves out."""
    for field in inspect.signature(serve_mcp).parameters.keys() - {"request", "backend", "caller"}:
        yield f"POST /v1/mcp takes {field}"
    for tool in (GET_RUN, CANCEL_RUN):
        yield f"tool {tool.name} requires {tool.input_schema['required']}"


def test_nothing_that_was_promised_is_gone_and_all_that_is_offered_is_promised(api):
    offered = {
        *described(api.get("/openapi.json").json()),
        *(f"scope {scope}" for scope in Scope),
        *rights(api),
        *(f"problem {kind.name} is a {kind.status}" for kind in problems.PROBLEM_KINDS.values()),
        *untyped(api),
        *metrics(api),
        *tools(),
    }
    assert_kept(PROMISED, offered)
