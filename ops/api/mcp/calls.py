"""Lists and calls the tools, for the caller of one request."""

from collections.abc import Mapping
from contextlib import aclosing
from functools import partial
from itertools import count
from typing import Any

import anyio
from anyio import to_thread
from anyio.lowlevel import checkpoint_if_cancelled
from mcp import MCPError, types
from mcp.server import ServerRequestContext
from starlette.requests import Request

from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.hints import nearest
from stretto.engine.ledger.reports import RunStream
from stretto.ops.api.access.caller import Caller
from stretto.ops.api.backend import ApiBackend
from stretto.ops.api.http.credentials import identify, while_admitted
from stretto.ops.api.http.tracing import trace_of
from stretto.ops.api.mcp.cancellation import Cancellation
from stretto.ops.api.mcp.results import cancellation_of, cause_of, progress_of, refusal, result_of
from stretto.ops.api.mcp.tools import CANCEL_RUN, GET_RUN, tool_name, tool_of
from stretto.ops.api.service.catalog import CatalogService
from stretto.ops.api.service.multiplexer import EntryId
from stretto.ops.api.service.nesting import shallow
from stretto.ops.api.service.runs import RunService
from stretto.ops.api.service.tool_options import ToolOptions

Context = ServerRequestContext[Any]


class ToolCalls:
    def __init__(self, backend: ApiBackend, request: Request, options: ToolOptions) -> None:
        caller: Caller = request.state.caller
        self._backend = backend
        self._request = request
        self._options = options
        self._caller = caller
        self._runs = RunService(backend.engine, caller)
        self._catalog = CatalogService(backend.engine, caller)
        self.cancellation = Cancellation(backend, request, self._runs)

    async def list_tools(self, _: Context, __: object) -> types.ListToolsResult:
        try:
            workflows = partial(self._catalog.workflows, self._options.tenant)
            tools = await to_thread.run_sync(lambda: [*map(tool_of, workflows())])
        except Exception as error:
            raise MCPError(types.INTERNAL_ERROR, cause_of(error)) from None
        return types.ListToolsResult(tools=[*tools, GET_RUN, CANCEL_RUN])

    async def call_tool(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = call.arguments or {}
        try:
            if call.name in (GET_RUN.name, CANCEL_RUN.name):
                return await self._return_to(context, call.name, arguments.get("run"))
            # Once there is a run, its ID must not be lost to a cancellation.
            with anyio.CancelScope(shield=True):
                id = await to_thread.run_sync(self._submit, context, call.name, arguments)
        except MCPError:
            raise
        except Exception as error:
            return refusal(error)
        try:
            async with self.cancellation.covering(context, id):
                return await self._outcome(context, id, EntryId())
        except Exception as error:
            return refusal(error, id)

    def _submit(self, context: Context, tool: str, inputs: Mapping[str, Any]) -> str:
        names = self._catalog.workflow_names(self._options.tenant)
        workflows = {tool_name(name): name for name in names}
        if tool not in workflows:
            fix = nearest(tool, workflows) or "List the tools again."
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {tool!r:.80}. {fix}")
        try:
            inputs = {name: shallow(value) for name, value in inputs.items()}
        except ValueError as error:
            raise InvalidInput([Problem(str(error), "Flatten the inputs.")]) from None
        return self._runs.submit(
            workflows[tool],
            inputs,
            tenant=self._options.tenant,
            permissions=self._options.permissions,
            trace=trace_of(context.meta or {}) or trace_of(self._request.headers),
        ).id

    async def _return_to(self, context: Context, tool: str, id: object) -> types.CallToolResult:
        if not isinstance(id, str):
            raise InvalidInput([Problem("`run` must be a run's ID.", "An earlier call gave it.")])
        await to_thread.run_sync(self._runs.find, id, self._options.tenant)
        if tool == CANCEL_RUN.name:
            return cancellation_of(id, *await to_thread.run_sync(self._runs.cancel, id))
        # A question that the caller knows of does not end the wait, or it would poll without pause.
        now = EntryId.of(await self._backend.ledger.last_id(RunStream(id, "events")))
        return await self._outcome(context, id, now)

    async def _outcome(self, context: Context, id: str, after: EntryId) -> types.CallToolResult:
        with anyio.move_on_after(self._options.wait):
            await self._follow(context, id, after)
        await identify(self._backend, self._request)  # The key may have been revoked meanwhile.
        result = await to_thread.run_sync(lambda: result_of(self._runs.get(id)))
        await checkpoint_if_cancelled()
        return result

    async def _follow(self, context: Context, id: str, after: EntryId) -> None:
        """Reports progress until the run ends or asks a person, or the server stops."""
        # MCP's progress must rise, and a run's amount of work is not known, so it counts reports.
        numbers, watcher = count(1), self._backend.watcher
        await context.session.report_progress(next(numbers), message=f"Following run {id}.")
        if await watcher.is_over(id, after):
            return
        followed = watcher.follow(self._caller, id, after)
        async with aclosing(while_admitted(self._backend, self._request, followed)) as batches:
            async for events in batches:
                for message in filter(None, map(progress_of, events)):
                    await context.session.report_progress(next(numbers), message=message)
                if any(event.type == "question" for event in events) and await self._asks(id):
                    return

    async def _asks(self, id: str) -> bool:
        return bool((await to_thread.run_sync(partial(self._runs.get, id, output=False))).questions)
