"""Puts the application together."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from stretto.ops.api.access.event_tokens import holds_token
from stretto.ops.api.backend import ApiBackend
from stretto.ops.api.http import openapi
from stretto.ops.api.http.cors import EventCorsMiddleware
from stretto.ops.api.http.metrics import Metrics, MetricsMiddleware
from stretto.ops.api.http.middleware import ApiMiddleware
from stretto.ops.api.http.problems import explain
from stretto.ops.api.routes import (
    bulk,
    catalog,
    events,
    keys,
    mcp,
    operations,
    past,
    runs,
    schedules,
    threads,
)


class _App(FastAPI):
    def openapi(self) -> dict[str, object]:
        self.openapi_schema = self.openapi_schema or openapi.document(self)
        return self.openapi_schema


def create_app(backend: ApiBackend) -> FastAPI:
    app = _App(
        lifespan=backend.running,
        # Those pages load their scripts from other sites.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # Its spans hold the query.
        telemetry={"exclude": lambda scope: holds_token(scope.get("query_string", b""))},
        # `ApiMiddleware` explains every other error.
        exception_handlers={HTTPException: _explain, RequestValidationError: _explain},
    )
    app.state.backend, app.state.metrics = backend, Metrics(backend.engine.services)
    for part in (runs, bulk, events, past, threads, catalog, schedules, keys, operations, mcp):
        app.include_router(part.router)
    app.add_middleware(ApiMiddleware, backend=backend)
    app.add_middleware(EventCorsMiddleware, origins=backend.event_origins)
    app.add_middleware(MetricsMiddleware, metrics=app.state.metrics)  # The last is outermost.
    return app


async def _explain(_: Request, error: Exception) -> Response:
    # The router's own refusals only repeat their status.
    if isinstance(error, HTTPException) and error.status_code in (404, 405):
        cause = "No route has this method and path. /openapi.json lists those that there are."
        error = HTTPException(error.status_code, cause, error.headers)
    return explain(error)
