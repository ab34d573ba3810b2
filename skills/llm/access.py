"""`ctx.llm`."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, TypeVar, Unpack, overload

from pydantic_core import to_json

from stretto.compose.hints import nearest
from stretto.skills.llm import prompts
from stretto.skills.llm.caller import ModelCaller
from stretto.skills.llm.clients import pool
from stretto.skills.llm.errors import ModelNotConfigured
from stretto.skills.llm.exchange import ModelRequest
from stretto.skills.llm.images import Image
from stretto.skills.llm.messages import Prompt, Reply, ToolCall, conversation
from stretto.skills.llm.meter import RequestMeter
from stretto.skills.llm.policy import FallbackPolicy
from stretto.skills.llm.shapes import ReplyShape
from stretto.skills.llm.tools import Tool, describe
from stretto.skills.model_settings import TIERS, Models, Tier

T = TypeVar("T")


class RequestOptions(TypedDict, total=False):
    """The keywords of every request."""

    system: str | None
    images: Sequence[Image]
    task: str | None
    tier: Tier | None
    max_tokens: int | None


class GenerateOptions(RequestOptions, total=False):
    stream: bool
    tools: Sequence[Tool]
    require_tool: bool


class LLM:
    """The language models of the settings, on the run's budget. Failures are `CallFailed`.

    Its methods are public, as `ctx.llm`'s. Its name and its constructor are internal.
    """

    def __init__(
        self, context: ModelCaller, settings: Models | None = None, *, narrates: bool = False
    ) -> None:
        """If it `narrates`, its streamed replies make one running text, a paragraph for each.

        One that breaks off is then asked for again, and does not fail the step.
        """
        self._context = context
        self._narrates = narrates
        self._settings = settings or context.settings.models

    @property
    def configured(self) -> bool:
        """Whether the settings name a model, for a skill that can do without one."""
        return bool(self._settings.chain())

    def prompt(self, name: str, template: str, /, **values: Any) -> str:
        """Fill in a Jinja template: `models.prompts.NAME` if that is set, or else this one."""
        return prompts.render(name, template, self._settings.prompts, values)

    def generate(self, prompt: Prompt, **options: Unpack[GenerateOptions]) -> Reply:
        """Ask for text, or for calls of `tools`."""
        _forbid_on_loop("generate")
        reply: Reply = self._ask(prompt, None, options, RequestMeter(self._context))
        return reply

    async def agenerate(self, prompt: Prompt, **options: Unpack[GenerateOptions]) -> Reply:
        """`generate`, for async skills."""
        reply: Reply = await self._await(partial(self._ask, prompt, None, options))
        return reply

    @overload
    def extract(self, prompt: Prompt, shape: type[T], **options: Unpack[RequestOptions]) -> T: ...

    @overload
    def extract(
        self, prompt: Prompt, shape: Mapping[str, Any], **options: Unpack[RequestOptions]
    ) -> Any: ...

    def extract(self, prompt: Prompt, shape: Any, **options: Unpack[RequestOptions]) -> Any:
        """Ask for a value of a type, such as a pydantic model, or one that fits a JSON Schema."""
        _forbid_on_loop("extract")
        return self._ask(prompt, ReplyShape.of(shape), options, RequestMeter(self._context))

    @overload
    async def aextract(
        self, prompt: Prompt, shape: type[T], **options: Unpack[RequestOptions]
    ) -> T: ...

    @overload
    async def aextract(
        self, prompt: Prompt, shape: Mapping[str, Any], **options: Unpack[RequestOptions]
    ) -> Any: ...

    async def aextract(self, prompt: Prompt, shape: Any, **options: Unpack[RequestOptions]) -> Any:
        """`extract`, for async skills."""
        return await self._await(partial(self._ask, prompt, ReplyShape.of(shape), options))

    def call_tool(self, call: ToolCall) -> Any:
        """`ctx.call` for a model's choice, which the limits `calls` and `repeats` bound too."""
        _forbid_on_loop("call_tool")
        return self._context.call_chosen(call.name, call.args)

    async def acall_tool(self, call: ToolCall) -> Any:
        """`call_tool`, for async skills."""
        return await asyncio.to_thread(self.call_tool, call)

    async def _await(self, ask: Callable[[RequestMeter], Any]) -> Any:
        """One thread both makes and ends each reservation, so a cancel cannot come between."""
        meter = RequestMeter(self._context)
        asking = asyncio.get_running_loop().run_in_executor(None, ask, meter)
        try:
            return await asyncio.shield(asking)
        except asyncio.CancelledError:
            asking.add_done_callback(lambda done: done.cancelled() or done.exception())
            if meter.drop():
                # Or the step could end first, and count what was never used as spent.
                await asyncio.wait([asking])
            raise

    def _ask(
        self,
        prompt: Prompt,
        shape: ReplyShape | None,
        options: Mapping[str, Any],
        meter: RequestMeter,
    ) -> Any:
        _check(options, RequestOptions if shape else GenerateOptions)
        chain = self._settings.chain(options.get("task"), options.get("tier"))
        if not chain:
            raise ModelNotConfigured(
                "This skill needs a language model, and none is set. Set `default` under "
                '[models] in stretto.toml, as in default = "openai:gpt-5-mini", or set '
                "STRETTO_MODELS."
            )
        # A fallback that lacks its key must not wait for an outage to say so.
        for model in chain:
            pool.client(model)
        request = self._request(prompt, shape, options)
        policy = FallbackPolicy(self._settings, meter, shape, restarts=self._narrates)

        def end_paragraph(record: dict[str, Any]) -> dict[str, Any]:
            if self._narrates and record["tool_calls"]:
                meter.end_paragraph()
            return record

        def show_again(record: dict[str, Any]) -> None:
            meter.show(record["content"])
            end_paragraph(record)

        record = self._context.journalled(
            _digest(request, options),
            request.prompt(),
            lambda: end_paragraph(policy.ask(chain, request).model_dump(mode="json")),
            show_again if request.stream else None,
        )
        return shape.read(record["content"]) if shape else Reply.model_validate(record)

    def _request(
        self, prompt: Prompt, shape: ReplyShape | None, options: Mapping[str, Any]
    ) -> ModelRequest:
        messages = conversation(prompt, options.get("images", ()))
        system = [
            options.get("system"),
            *(message.content for message in messages if message.role == "system"),
            shape.instruction if shape else None,
        ]
        return ModelRequest(
            system="\n\n".join(filter(None, system)),
            messages=[message for message in messages if message.role != "system"],
            tools=describe(options.get("tools", ()), self._context),
            require_tool=options.get("require_tool", False),
            schema=shape.schema if shape else None,
            max_tokens=options.get("max_tokens"),
            seed=self._settings.seed,
            stream=options.get("stream", False),
        )


def _digest(request: ModelRequest, options: Mapping[str, Any]) -> str:
    """Of the tools, only what the model sees: a deployment may change the rest during a pause."""
    tools = [[tool.name, tool.description, tool.parameters] for tool in request.tools]
    asked = [replace(request, tools=()), tools, options.get("task"), options.get("tier")]
    return hashlib.sha256(to_json(asked, fallback=repr)).hexdigest()


def _forbid_on_loop(method: str) -> None:
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise TypeError(
            f"ctx.llm.{method} would block the event loop. Use `await ctx.llm.a{method}`."
        )


def _check(options: Mapping[str, Any], keywords: type) -> None:
    known = keywords.__annotations__
    if unknown := sorted(options.keys() - known.keys()):
        hint = nearest(unknown[0], known) or f"It takes {', '.join(known)}."
        raise TypeError(f"This request has no option '{unknown[0]}'. {hint}")
    if options.get("tier") not in (None, *TIERS):
        raise ValueError(f"A tier is fast, standard or premium, not {options['tier']!r}.")
    most = options.get("max_tokens")
    if most is not None and not (isinstance(most, int) and most > 0):
        raise ValueError(f"max_tokens must be a whole number above 0, not {most!r}.")
    if options.get("require_tool") and not options.get("tools"):
        raise ValueError("require_tool needs tools.")
