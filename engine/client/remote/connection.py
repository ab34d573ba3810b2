"""Requests to the API: which may be repeated, and what their failures are raised as."""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter

from stretto.compose.errors import InvalidInput, InvalidWorkflow, Problem
from stretto.engine.client import wire
from stretto.engine.client.loopback import is_loopback
from stretto.engine.client.waiting import PATIENCE, WAITING_PATIENCE
from stretto.engine.errors import InvalidSettings, Unreachable
from stretto.engine.settings import redacted
from stretto.skills.values import tags_of

T = TypeVar("T")

_TIMEOUT = httpx.Timeout(6 * wire.HEARTBEAT, connect=5)
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=32)
_ERRORS = {wire.PROBLEM_TYPE + kind.name: error for error, kind in wire.KINDS.items()}
_ERRORS[f"{wire.PROBLEM_TYPE}workflow-not-found"] = InvalidWorkflow
_THROTTLED = 429
_TRANSIENT = (_THROTTLED, 502, 503, 504)
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def types_of(value: Any) -> dict[str, Any]:
    """The field of a request that says what JSON cannot, if a stored value needs it."""
    return {"types": tags} if (tags := tags_of(value)) else {}


def segment(name: str) -> str:
    """A name as one part of a URL's path."""
    # Dots too, or a name such as `..` would lead to another route.
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def view(kind: type[T], data: Any) -> T:
    """Fields that a newer server adds are left out."""
    found: T = _adapter(kind).validate_python(data)
    return found


class TransientError(Exception):
    """A request has failed, and may succeed later."""

    def __init__(self, cause: str, *, harmless: bool = False, throttled_for: float = 0) -> None:
        super().__init__(cause.rstrip("."))
        #: Whether it is sure to have changed nothing.
        self.harmless = harmless
        self.throttled_for = throttled_for


#: What a `RetryPolicy` takes.
RETRIED = (httpx.RequestError, TransientError)


class RetryPolicy:
    """Says how long to pause after each failure, until that has gone on for too long."""

    def __init__(self, url: str, seconds: float, *, repeatable: bool = True) -> None:
        self._url = url
        self._seconds = seconds
        self._repeatable = repeatable
        self._began: float | None = None

    def renew(self) -> None:
        self._began = None

    def pause(self, failure: httpx.RequestError | TransientError) -> float:
        """Raises `Unreachable` when it has run out."""
        if isinstance(failure, httpx.RequestError):
            unsent = isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout)
            failure = TransientError(str(failure) or type(failure).__name__, harmless=unsent)
        self._began = self._began or time.monotonic()
        waited = time.monotonic() - self._began
        most = WAITING_PATIENCE if failure.throttled_for else self._seconds
        if waited + failure.throttled_for >= most or not (self._repeatable or failure.harmless):
            raise Unreachable(
                f"Cannot use the API at {redacted(self._url)}: {failure}. "
                "Check the server and STRETTO_URL."
            ) from None
        return failure.throttled_for or min(waited, 0.5)


class ApiConnection:
    def __init__(self, url: str, api_key: str | None, home: Path) -> None:
        if api_key and not wire.KEY_PATTERN.fullmatch(api_key := api_key.strip()):
            raise InvalidSettings("The API key must be printable ASCII, without spaces.")
        try:
            host = httpx.URL(url).host
        except httpx.InvalidURL:
            host = ""
        if not host:
            raise InvalidSettings(f"'{redacted(url)}' is not a URL. Write it as https://host:port.")
        self.url = url
        self._options: dict[str, Any] = {
            "base_url": url,
            "headers": {"Authorization": f"Bearer {api_key}"} if api_key else {},
            "timeout": _TIMEOUT,
            "limits": _LIMITS,
            # Made once, because reading the certificates takes longer than a request.
            "verify": httpx.create_ssl_context(),
        }
        if url.startswith("http:") and is_loopback(host):
            # Not through the environment's proxy, which would be sent the key.
            self._options["trust_env"] = False
            if not api_key and os.name == "posix":
                from stretto.engine.client.remote.auth import FolderAuth  # It needs `fcntl`.

                self._options["auth"] = FolderAuth(home)
        self._clients: dict[int, httpx.Client] = {}

    @property
    def client(self) -> httpx.Client:
        """By process, because a connection does not survive a fork."""
        pid = os.getpid()
        return self._clients.get(pid) or self._clients.setdefault(
            pid, httpx.Client(**self._options)
        )

    def connect_async(self) -> httpx.AsyncClient:
        """A new client for the running event loop, which the caller must close."""
        return httpx.AsyncClient(**self._options)

    def get(self, path: str, patience: float = PATIENCE, /, **query: Any) -> Any:
        request = self.client.build_request("GET", path, params=given(query))
        return self._send(request, RetryPolicy(self.url, patience))

    def items(self, path: str, size: int = wire.MAX_PAGE, /, **query: Any) -> Iterator[Any]:
        """Those of every page, from that of the query's `cursor`."""
        page = {"next": query.pop("cursor", None)}
        while True:
            page = self.get(path, **query, limit=size, cursor=page["next"])
            yield from page["items"] or ()
            if not page["next"]:
                return

    def change(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        repeatable: bool = False,
        headers: Mapping[str, str] | None = None,
        **query: Any,
    ) -> Any:
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")) if body else ""
        # Half of a surrogate pair goes as its escape, for the server to judge.
        data = content.encode(errors="backslashreplace")
        if len(data) > wire.MAX_REQUEST_BYTES:
            raise InvalidInput([Problem(wire.TOO_LARGE, "Pass large data by reference.")])
        headers = {"Content-Type": "application/json", **(headers or {})}
        request = self.client.build_request(
            method, path, params=given(query), content=data, headers=headers
        )
        return self._send(request, RetryPolicy(self.url, PATIENCE, repeatable=repeatable))

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            client.close()

    def document(self, response: httpx.Response) -> Any:
        """The JSON of a response that has been read. Raises its error, or `TransientError`."""
        body, status = None, response.status_code
        with suppress(ValueError):
            body = response.json()
        if response.is_success and isinstance(body, dict):
            return body
        problem = body if isinstance(body, dict) else {}
        detail = str(problem.get("detail") or f"it answered {status} {response.reason_phrase}")
        if status == _THROTTLED:
            after = response.headers.get("Retry-After", "")
            pause = max(int(after) if after.isdecimal() else 0, 1)
            raise TransientError(detail, harmless=True, throttled_for=pause)
        if status in _TRANSIENT:
            raise TransientError(detail)
        error = _ERRORS.get(str(problem.get("type")), InvalidInput if status == 413 else None)
        if error is InvalidWorkflow or error is InvalidInput:
            problems = [view(Problem, one) for one in problem.get("problems", ())]
            raise error(problems or [Problem(detail)])
        if error:
            raise error(detail)
        raise Unreachable(
            f"Cannot use the API at {redacted(self.url)}: {detail.rstrip('.')}. "
            "Check that STRETTO_URL names a `stretto serve`, and read its log."
        )

    def _send(self, request: httpx.Request, retries: RetryPolicy) -> Any:
        while True:
            try:
                return self.document(self.client.send(request))
            except RETRIED as failure:
                time.sleep(retries.pause(failure))


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
