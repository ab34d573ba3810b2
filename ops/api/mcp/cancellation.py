"""Cancels the run of a call that is cancelled.

Since MCP 2026-07-28, a client cancels by closing the request. Before that, a closed request means
nothing, and the client posts a notification. Any server may get that, so the two meet in Redis.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from anyio import to_thread
from mcp.server import ServerRequestContext
from mcp.types import CancelledNotification
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from starlette.requests import Request

from stretto.engine.client.keys import digest
from stretto.engine.client.wire import LONGEST_WAIT
from stretto.ops.api.backend import ApiBackend
from stretto.ops.api.http.responses import encode
from stretto.ops.api.service.runs import RunService

SESSION_HEADER = "mcp-session-id"
#: In place of a run's ID, since the notification may overtake the submission.
_CANCELLED = "-"
_REMEMBERED = 2 * LONGEST_WAIT
#: Bytes. A larger body is a call, which need not be parsed twice.
_LARGEST_NOTIFICATION = 2**16


class Cancellation:
    def __init__(self, backend: ApiBackend, request: Request, runs: RunService) -> None:
        self._backend = backend
        self._runs = runs
        self._caller = request.state.caller.id
        self._session = request.headers.get(SESSION_HEADER)

    @asynccontextmanager
    async def covering(self, context: ServerRequestContext[Any], run: str) -> AsyncIterator[None]:
        """Within it, the call's cancellation is the run's."""
        notifies = context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS
        if notifies:
            with anyio.CancelScope(shield=True):
                if await self._swap(context.request_id, run) == _CANCELLED:
                    await self._cancel(run)
        try:
            yield
        except anyio.get_cancelled_exc_class():
            # A server that stops leaves its runs going.
            if not notifies and not self._backend.streams.closing:
                with anyio.CancelScope(shield=True):
                    await self._cancel(run)
            raise

    async def notice(self, body: bytes) -> None:
        """Act on a request's body, if that is the notification."""
        if len(body) > _LARGEST_NOTIFICATION:
            return
        try:
            message = CancelledNotification.model_validate_json(body)
        except ValidationError:
            return
        if "method" in message.model_fields_set:
            run = await self._swap(message.params.request_id, _CANCELLED)
            if run and run != _CANCELLED:
                await self._cancel(run)

    async def _swap(self, request_id: object, value: str) -> str | None:
        # Clients that share a key number their requests alike, so only a session tells them apart.
        if not self._session:
            return None
        call = digest(encode([self._caller, self._session, request_id]))
        return await self._backend.ledger.swap_tool_call(call, value, _REMEMBERED)

    async def _cancel(self, run: str) -> None:
        await to_thread.run_sync(self._runs.cancel, run)
