"""A run's events, as server-sent events."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request, Response
from starlette.responses import StreamingResponse

from stretto.engine.client.views import EventToken, moment
from stretto.engine.ledger.reports import Event
from stretto.ops.api.http.credentials import bearer, while_admitted
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.openapi import SCHEMAS
from stretto.ops.api.http.responses import JsonResponse, encode
from stretto.ops.api.routes.bodies import TokenRequest
from stretto.ops.api.routes.dependencies import TheBackend, TheCaller, TheRuns
from stretto.ops.api.routes.runs import NOT_FOUND
from stretto.ops.api.service.multiplexer import EntryId
from stretto.ops.api.service.watching import Batches

_MEDIA_TYPE = "text/event-stream"
_ID = r"^([0-9]{1,18}(-[0-9]{1,18})?)?$"

router = APIRouter(prefix=f"{PREFIX}/runs", tags=["runs"])


@router.get(
    "/{id}/events",
    response_class=Response,
    responses={
        200: {
            "description": "Each has its `id`, its type as `event`, and an `Event` as `data`.",
            "content": {
                _MEDIA_TYPE: {"schema": {"type": "string"}, "x-data": {"$ref": f"{SCHEMAS}Event"}}
            },
        },
        204: {"description": "The run has ended, and has no further event."},
        **NOT_FOUND,
    },
)
async def stream_events(
    request: Request,
    backend: TheBackend,
    caller: TheCaller,
    runs: TheRuns,
    id: str,
    last_event_id: Annotated[
        str | None, Header(pattern=_ID, description="The last event that was read.")
    ] = None,
    after: Annotated[str | None, Query(pattern=_ID, description="In place of the header.")] = None,
    follow: Annotated[bool, Query(description="If false, only what has happened.")] = True,
    token: Annotated[str | None, Query(description="An event token, in place of a key.")] = None,
) -> Response:
    """From the run's first event, or the one after `Last-Event-ID`, until the run ends.

    They are server-sent events, with a comment after every 10 quiet seconds.
    """
    await to_thread.run_sync(runs.find, id)
    watcher, start = backend.watcher, EntryId.of(last_event_id or after or "0")
    if await watcher.is_over(id, start):
        return Response(status_code=204)  # Only this stops a browser from connecting again.
    batches = (watcher.follow if follow else watcher.past)(caller, id, start)
    frames = _frames(while_admitted(backend, request, batches))
    return StreamingResponse(frames, media_type=_MEDIA_TYPE, headers={"X-Accel-Buffering": "no"})


@router.post("/{id}/events/token", response_model=EventToken, responses=NOT_FOUND)
async def mint_event_token(
    request: Request, backend: TheBackend, runs: TheRuns, id: str, body: TokenRequest | None = None
) -> JsonResponse:
    """A short-lived token for this run's events alone, to give to a browser.

    It needs the scope `read`.
    """
    await to_thread.run_sync(runs.find, id)
    secret, lifetime = bearer(request), (body or TokenRequest()).lifetime
    assert secret, "Only a key is admitted here."
    token, expiry = await backend.event_tokens.mint(secret, id, lifetime)
    path = f"{router.prefix}/{id}/events?token={token}"
    return JsonResponse(EventToken(token, path, moment(expiry * 1000)))


async def _frames(batches: Batches) -> AsyncIterator[str]:
    async with aclosing(batches):
        async for events in batches:
            yield "".join(map(_frame, events)) or ":\n\n"


def _frame(event: Event) -> str:
    return f"id: {event.id}\nevent: {event.type}\ndata: {encode(event)}\n\n"
