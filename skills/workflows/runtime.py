"""How a workflow function reaches the engine, which implements `WorkflowRuntime`."""

import sys
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NoReturn, Protocol

from stretto.skills.errors import CallFailed, WorkflowMisuse
from stretto.skills.values import encode, plain


class StepRequest(NamedTuple):
    """A step that a function asks for."""

    #: A `step` is a skill, a graph or a workflow, whichever has the name.
    kind: Literal["step", "run", "ask", "receive", "sleep"]
    #: With its turn among the requests of that name, this tells it from all others.
    name: str
    #: Encoded, and so safe from later changes. A replay must give the same.
    arguments: str
    #: The step's other keys, such as `timeout`. A replay may give others.
    options: Mapping[str, Any]
    #: The file and line that asked, for messages.
    line: str = ""
    #: The type that a `receive` takes, of which a rehearsal makes a placeholder.
    expects: Any = Any


@dataclass(frozen=True, slots=True)
class RunIdentity:
    """Which run a function is working for."""

    id: str
    workflow: str
    tenant: str
    #: The ID of the run that called it.
    parent: str | None
    #: The time of a schedule that it is for, as ISO text in that one's zone.
    scheduled_at: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


class WorkflowRuntime(Protocol):
    @property
    def identity(self) -> RunIdentity: ...

    def time(self) -> float:
        """When the latest outcome that the function has seen came, in seconds since the epoch."""

    def random_bytes(self, stream: str) -> bytes:
        """The next 16 of a stream. Each is apart, so that using one does not shift another."""

    async def perform(self, request: StepRequest) -> Any:
        """The step's result, as a stored value. Raises `CallFailed`."""

    def register_undo(self, request: StepRequest) -> None: ...

    def publish(self, values: Mapping[str, Any]) -> None: ...

    def set_aside(self, signal: str, cause: str) -> None:
        """Report that the signal just received is of no use."""

    async def restart(self, inputs: Mapping[str, Any]) -> NoReturn: ...


#: Set in the tasks of a workflow function, and nowhere else.
running: ContextVar[WorkflowRuntime | None] = ContextVar("workflow", default=None)


def runtime(user: str) -> WorkflowRuntime:
    if found := running.get():
        return found
    raise WorkflowMisuse(
        f"`{user}` works only in a @workflow function that a run is executing. Start one with "
        "`.submit(…)` or, in a test, with `stretto.testing.run`."
    )


def calling_line() -> str:
    """The line that called the caller. A task that `gather` makes later would not show it."""
    frame = sys._getframe(2)
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def encoded(arguments: Mapping[str, Any]) -> str:
    """The same text in whichever order they were given."""
    try:
        return encode({name: plain(arguments[name]) for name in sorted(arguments)})
    except ValueError as error:
        raise CallFailed(f"Bad argument: {error}", "bad_input") from None
