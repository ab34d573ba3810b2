"""Puts the console together, beside the API's routes."""

from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse

from stretto.ops.api.backend import ApiBackend
from stretto.ops.console.pages import (
    actions,
    audit,
    bulk,
    downloads,
    inbox,
    keys,
    logs,
    pools,
    run,
    runs,
    schedules,
    session,
    skills,
    workflows,
)
from stretto.ops.console.run.traces import Traces
from stretto.ops.console.web import assets
from stretto.ops.console.web.middleware import ConsoleMiddleware
from stretto.ops.console.web.urls import PREFIX, url
from stretto.ops.console.web.view import Site

#: Apart from the API's own, so that no page holds up a submission.
_THREADS = 4


def add_console(app: FastAPI, backend: ApiBackend, *, flower_url: str | None) -> None:
    console = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        # `ConsoleMiddleware` explains every error.
        exception_handlers={HTTPException: _pass_on, RequestValidationError: _pass_on},
    )
    console.state.backend = backend
    console.state.site = Site(Traces(), CapacityLimiter(_THREADS), flower_url)
    sections = (runs, inbox, workflows, schedules, skills, pools, audit, keys)
    for part in (assets, session, *sections, run, logs, actions, bulk, downloads):
        console.include_router(part.router)
    console.add_middleware(ConsoleMiddleware, backend=backend)
    for path in ("/", PREFIX, f"{PREFIX}/"):
        app.add_api_route(path, _home, include_in_schema=False)
    app.mount(PREFIX, console)


async def _home() -> Response:
    return RedirectResponse(url("runs"))


async def _pass_on(_: Request, error: Exception) -> Response:
    raise error
