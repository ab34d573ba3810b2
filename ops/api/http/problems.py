"""The one place where errors become RFC 9457 problem documents."""

import logging
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from math import ceil
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from stretto.compose.documents.plain import TOO_DEEP
from stretto.compose.errors import InvalidInput, InvalidWorkflow, Problem, StrettoError
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.client.deployments import NotDeployed
from stretto.engine.client.wire import KINDS, PROBLEM_TYPE, AccessDenied, Kind
from stretto.engine.errors import BlobError, RedisRefused, Unreachable
from stretto.engine.ledger.records import NewerFormat
from stretto.ops.api.access.authenticator import Unauthenticated
from stretto.ops.api.access.throttle import Throttled
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.audit.period import InvalidPeriod
from stretto.ops.pools import InvalidSize, NoWorker
from stretto.skills.routing.decision import InvalidRoute

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_LISTED = 100
PROBLEM_KINDS = KINDS | {
    InvalidPeriod: KINDS[InvalidInput],
    InvalidRoute: KINDS[InvalidInput],
    InvalidSize: KINDS[InvalidInput],
    NotDeployed: Kind("workflow-not-found", 404, "There is no such workflow"),
    NoWorker: Kind("no-worker", 409, "There is no such worker"),
    Throttled: Kind("too-many-requests", 429, "There are too many requests"),
}


class ProblemDocument(BaseModel):
    """An error, as in RFC 9457."""

    type: str = Field(examples=[PROBLEM_TYPE + KINDS[InvalidInput].name, "about:blank"])
    title: str
    status: int
    detail: str
    problems: list[Problem] = Field(description=f"Up to {_LISTED} faults of a workflow or input.")


def explain(error: Exception) -> JsonResponse:
    match error:
        case RequestValidationError():
            return _invalid_request(error)
        case HTTPException() if isinstance(error.__cause__, RecursionError):
            return explain(InvalidInput([Problem(TOO_DEEP, "Flatten the request's body.")]))
        case HTTPException():
            return _plain(error.status_code, error.detail, error.headers)
        case Unreachable() | RedisRefused() | HistoryError() | BlobError():
            # The cause names the server's own hosts, so it goes to the log alone.
            log.warning("api.unavailable: %s", error)
            return _reply(KINDS[Unreachable], _outage(error), {"Retry-After": "1"})
        case NewerFormat():  # In a rolling deployment, another server may take the next request.
            return _reply(KINDS[Unreachable], str(error), {"Retry-After": "1"})
        case InvalidWorkflow() | InvalidInput():
            problems = error.problems[:_LISTED]
            return _reply(
                PROBLEM_KINDS[type(error)], "\n".join(map(str, problems)), problems=problems
            )
        case Unauthenticated():
            kind = KINDS[AccessDenied]._replace(status=401)
            return _reply(kind, str(error), {"WWW-Authenticate": "Bearer"})
        case Throttled():
            return _reply(
                PROBLEM_KINDS[Throttled], str(error), {"Retry-After": str(ceil(error.seconds))}
            )
        case StrettoError() if type(error) in PROBLEM_KINDS:
            return _reply(PROBLEM_KINDS[type(error)], str(error))
    log.error("api.failed: %s", type(error).__name__, exc_info=error)
    return _plain(500, "The server has failed. Its log has the cause.")


def _outage(error: Exception) -> str:
    if isinstance(error, HistoryError | BlobError):
        store = "history database" if isinstance(error, HistoryError) else "blob store"
        return f"The server cannot use its {store}. Try again later."
    if "maxmemory" in str(error):
        return "Redis is full. Try again when runs have ended or expired."
    return "The server cannot reach Redis or its workers. Try again later."


def _invalid_request(error: RequestValidationError) -> JsonResponse:
    problems = []
    for found in error.errors():
        if found["type"] == "json_invalid":
            cause = f"{found['ctx']['error']} at character {found['loc'][-1]}"
            return _plain(400, f"The body is not valid JSON: {cause}.")
        # Without the value, which may be large or secret.
        cause = found["msg"].removeprefix("Value error, ").rstrip(".")
        problems.append(Problem(f"{cause}.", where=".".join(map(str, found["loc"]))[:200]))
    return explain(InvalidInput(problems))


def _plain(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JsonResponse:
    return _reply(Kind("", status, HTTPStatus(status).phrase), detail, headers)


def _reply(
    kind: Kind,
    detail: str,
    headers: Mapping[str, str] | None = None,
    problems: Iterable[Problem] = (),
) -> JsonResponse:
    document: dict[str, Any] = {
        "type": PROBLEM_TYPE + kind.name if kind.name else "about:blank",
        "title": kind.title,
        "status": kind.status,
        "detail": detail,
        "problems": list(problems),
    }
    return JsonResponse(document, kind.status, headers, MEDIA_TYPE)
