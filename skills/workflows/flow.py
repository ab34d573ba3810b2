"""`stretto.flow`: all that a workflow function uses besides `.step` and asyncio."""

import asyncio
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import Any, NoReturn, ParamSpec, TypeVar, Unpack, overload
from uuid import UUID

from typing_extensions import TypeForm

from stretto.compose.builders import Steps
from stretto.compose.documents.document import Document
from stretto.compose.documents.plain import make_plain
from stretto.compose.durations import parse_duration, parse_wait
from stretto.compose.parse import raise_problems
from stretto.skills.errors import WorkflowMisuse
from stretto.skills.options import Duration
from stretto.skills.questions import AskKeywords, TypedQuestion, reader_of
from stretto.skills.values import encode, plain, why_unread
from stretto.skills.workflows.runtime import (
    RunIdentity,
    StepRequest,
    WorkflowRuntime,
    calling_line,
    encoded,
    runtime,
)
from stretto.skills.workflows.shapes import (
    A,
    B,
    C,
    CtxFifth,
    CtxFirst,
    CtxFourth,
    CtxSecond,
    CtxThird,
    D,
)
from stretto.skills.workflows.steps import request_for

P = ParamSpec("P")
T = TypeVar("T")
Default = TypeVar("Default")


def step(name: str, /, **arguments: Any) -> Coroutine[Any, Any, Any]:
    """Run the skill, graph or workflow of this name. Raises `CallFailed`."""
    request = StepRequest("step", name, encoded(arguments), {}, calling_line())
    return _untyped(runtime("flow.step"), request)


def run(steps: Steps, /, **state: Any) -> Coroutine[Any, Any, Any]:
    """Run steps from the builders on this state, and give the last one's result.

    They run as a child, so an `undo` among them reverses only their own failure.
    """
    make_plain(document := Document(steps))
    raise_problems(document)
    arguments = encoded({"steps": document.data, "state": state})
    return _untyped(
        runtime("flow.run"), StepRequest("run", "flow.run", arguments, {}, calling_line())
    )


async def sleep(until: Duration | datetime) -> None:
    """Wait for a duration, or until a time, and hold no worker meanwhile."""
    engine, wait = runtime("flow.sleep"), parse_wait(until)
    if isinstance(wait, datetime):
        time = wait.timestamp()
        await engine.perform(StepRequest("sleep", f"flow.sleep:{time}", "{}", {"until": time}))
    else:
        await asyncio.sleep(wait)


@overload
def ask(
    text: str, type: TypeForm[T], **keywords: Unpack[AskKeywords]
) -> Coroutine[Any, Any, T]: ...
@overload
def ask(
    text: str, type: TypeForm[T], *, default: Default, **keywords: Unpack[AskKeywords]
) -> Coroutine[Any, Any, T | Default]: ...
@overload
def ask(
    text: str, *, default: Any = ..., **keywords: Unpack[AskKeywords]
) -> Coroutine[Any, Any, Any]: ...
def ask(
    text: str, type: Any = Any, *, default: Any = ..., **keywords: Unpack[AskKeywords]
) -> Coroutine[Any, Any, Any]:
    """Wait for a person's answer. Raises `TimeoutError` if none comes and there is no default."""
    question = TypedQuestion(text, type, default, **keywords)
    options = {
        "id": question.id,
        "schema": question.schema,
        "timeout": question.timeout,
        "default": None if default is ... else encode(plain(default)),
        **dict(zip(("approvers", "quorum"), question.voters, strict=True)),
    }
    name = f"flow.ask:{question.id}" if question.id else "flow.ask"
    arguments = encoded({"text": question.text, "choices": question.choices})
    request = StepRequest("ask", name, arguments, options, calling_line())
    return _answer(runtime("flow.ask"), request, question)


@overload
async def receive(name: str, type: TypeForm[T], *, timeout: Duration | None = None) -> T: ...
@overload
async def receive(name: str, *, timeout: Duration | None = None) -> Any: ...
async def receive(name: str, type: Any = Any, *, timeout: Duration | None = None) -> Any:
    """Take the next signal of this name that fits the type. Raises `TimeoutError`."""
    engine = runtime("flow.receive")
    deadline = None if timeout is None else engine.time() + parse_duration(timeout)
    while True:
        options = {"timeout": deadline and max(0, round(deadline - engine.time(), 3))}
        request = StepRequest("receive", f"flow.receive:{name}", "{}", options, expects=type)
        value = await engine.perform(request)
        try:
            return reader_of(type).read(value)
        except ValueError as error:
            engine.set_aside(name, why_unread(error))


@overload
def undo(skill: Callable[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> None: ...
@overload
def undo(skill: CtxFirst[P, Any], /, *args: P.args, **kwargs: P.kwargs) -> None: ...
@overload
def undo(skill: CtxSecond[A, Any], a: A = ..., /, *_: Any, **__: Any) -> None: ...
@overload
def undo(skill: CtxThird[A, B, Any], a: A = ..., b: B = ..., /, *_: Any, **__: Any) -> None: ...
@overload
def undo(
    skill: CtxFourth[A, B, C, Any], a: A = ..., b: B = ..., c: C = ..., /, *_: Any, **__: Any
) -> None: ...
@overload
def undo(
    skill: CtxFifth[A, B, C, D, Any],
    a: A = ...,
    b: B = ...,
    c: C = ...,
    d: D = ...,
    /,
    *_: Any,
    **__: Any,
) -> None: ...
def undo(skill: Any, /, *args: Any, **kwargs: Any) -> None:
    """Have a skill reverse the step that was awaited last, if the run fails or is cancelled."""
    if not hasattr(skill, "__stretto__"):
        raise WorkflowMisuse(
            "An undo is a skill and its arguments, as in flow.undo(release, hold)."
        )
    runtime("flow.undo").register_undo(request_for(skill, args, kwargs, calling_line()))


def now() -> datetime:
    """When the latest step that the function has seen ended, in UTC."""
    return datetime.fromtimestamp(runtime("flow.now").time(), UTC)


def uuid() -> UUID:
    """A random UUID, and the same one on every replay."""
    return UUID(bytes=runtime("flow.uuid").random_bytes("uuid"), version=4)


def random() -> float:
    """A number from 0 up to 1, and the same one on every replay. It can seed a `random.Random`."""
    return (int.from_bytes(runtime("flow.random").random_bytes("random")) >> 75) / 2**53


def run_info() -> RunIdentity:
    """Which run this is: its ID, tenant, labels and scheduled time."""
    return runtime("flow.run_info").identity


def publish(**values: Any) -> None:
    """Write to what `run.state()` gives."""
    runtime("flow.publish").publish({name: plain(value) for name, value in values.items()})


async def restart(**inputs: Any) -> NoReturn:
    """Begin the function again, with the current code and no past, as the same run."""
    await runtime("flow.restart").restart({name: plain(value) for name, value in inputs.items()})


async def _untyped(engine: WorkflowRuntime, request: StepRequest) -> Any:
    return reader_of(Any).read(await engine.perform(request))


async def _answer(engine: WorkflowRuntime, request: StepRequest, question: TypedQuestion) -> Any:
    """An answer that fits the schema may still fail a validator, and then it is asked for again."""
    while True:
        answer = await engine.perform(request)
        try:
            return question.read(answer)
        except ValueError:
            if encode(answer) == request.options["default"]:
                return question.default
