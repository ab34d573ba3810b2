"""Admits a browser's request by its session, its origin and its rate, and explains any error."""

import json
from contextlib import ExitStack

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stretto.compose.errors import InvalidInput
from stretto.engine.client.wire import AccessDenied
from stretto.ops.api.access.authenticator import Unauthenticated
from stretto.ops.api.access.caller import Caller
from stretto.ops.api.backend import ApiBackend
from stretto.ops.api.http.middleware import count_unauthenticated
from stretto.ops.api.http.problems import explain
from stretto.ops.console.web.refusal import FormRefused
from stretto.ops.console.web.urls import PREFIX, url
from stretto.ops.console.web.view import SESSION_COOKIE, View

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, a browser would also leave the origin out of the console's own forms.
    "Referrer-Policy": "same-origin",
}
_PUBLIC = (f"{PREFIX}/static/", url("sign-in"), url("sign-out"))


class ConsoleMiddleware:
    def __init__(self, app: ASGIApp, backend: ApiBackend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, answered = Request(scope), False

        async def respond(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            with ExitStack() as stack:
                if request.method not in ("GET", "HEAD"):
                    _check_origin(request)
                if not scope["path"].startswith(_PUBLIC):
                    request.state.caller = caller = await self._identify(request)
                    stack.enter_context(self._backend.throttle.admit(caller.id))
                await self._app(scope, receive, respond)
        except Exception as error:
            if answered:
                raise
            await _explain(request, error)(scope, receive, respond)

    async def _identify(self, request: Request) -> Caller:
        try:
            return await self._backend.sessions.identify(request.cookies.get(SESSION_COOKIE, ""))
        except AccessDenied:
            count_unauthenticated(self._backend, request)
            raise


def _check_origin(request: Request) -> None:
    """A browser says where each write comes from, and no page can make it say otherwise."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        own = site == "same-origin"
    else:  # Browsers send that header only to HTTPS and to localhost.
        host = headers.get("host")
        own = headers.get("origin") in (f"http://{host}", f"https://{host}")
    if not own:
        raise AccessDenied("The console takes changes from its own pages only. Programs use /v1.")


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, Unauthenticated) and request.scope["path"] != url("sign-in"):
        here = request.method == "GET" and View(request).address
        return RedirectResponse(url("sign-in", next=here), 303)
    faults = error.faults if isinstance(error, FormRefused) else {}
    reply = explain(InvalidInput(faults.values()) if faults else error)
    problem = json.loads(bytes(reply.body))
    page = View(request).bare("problem.html", reply.status_code, problem=problem, faults=faults)
    if "retry-after" in reply.headers:
        page.headers["retry-after"] = reply.headers["retry-after"]
    return page
