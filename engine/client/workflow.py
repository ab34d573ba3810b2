"""`@workflow`, whose functions can submit themselves."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import cache, update_wrapper
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, Unpack, overload

from stretto.compose.errors import InvalidInput, Problem
from stretto.skills.declare import record_skill
from stretto.skills.errors import InvalidSkill, WorkflowMisuse
from stretto.skills.workflows.declared import DeclaredWorkflow, WorkflowKeywords
from stretto.skills.workflows.runtime import running
from stretto.skills.workflows.steps import SkillFunction

if TYPE_CHECKING:
    from stretto.engine.client.client import Client
    from stretto.engine.client.run import Run

P = ParamSpec("P")
T = TypeVar("T")

#: Those of the `stretto.local` blocks that are open, innermost last.
_local_clients: list["Client"] = []


class WorkflowFunction(SkillFunction[P, Coroutine[Any, Any, T]]):
    """What `@workflow` returns. A skill has `.step` and `.options` too.

    A workflow's `.step` starts a child run, and its `.options` takes only `id` and `timeout`.
    Awaiting the function itself makes its steps the caller's own.
    """

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        """In another workflow function, its steps are then that one's own."""
        coroutine: Coroutine[Any, Any, T] = self.__stretto__.target(*args, **kwargs)
        return coroutine

    def submit(self, *args: P.args, **kwargs: P.kwargs) -> "Run[T]":
        """Start a run, at STRETTO_URL or in `stretto.local`. `Client.submit` has more options."""
        declared = self.__stretto__
        if running.get():
            raise WorkflowMisuse(
                f"Every replay would submit another run. Write `await {declared.name}.step(…)`, "
                "or submit it from a skill."
            )
        try:
            inputs = declared.signature.by_name(args, kwargs)
        except TypeError as error:
            raise InvalidInput([Problem(f"{declared.name}: {error}.")]) from None
        client = _local_clients[-1] if _local_clients else _default_client()
        return client.submit(self, inputs)


class _WorkflowDecorator(Protocol):
    def __call__(
        self, function: Callable[P, Coroutine[Any, Any, T]], /
    ) -> WorkflowFunction[P, T]: ...


@overload
def workflow(
    function: Callable[P, Coroutine[Any, Any, T]], /, **options: Unpack[WorkflowKeywords]
) -> WorkflowFunction[P, T]: ...
@overload
def workflow(**options: Unpack[WorkflowKeywords]) -> _WorkflowDecorator: ...
def workflow(function: Any = None, /, **options: Unpack[WorkflowKeywords]) -> Any:
    """Make an async function a durable workflow. It awaits steps, and does no I/O of its own.

    Its annotations check its inputs and output. If only some workers load it, name their `pool`.
    """
    if function is None:
        return lambda later: workflow(later, **options)
    if not callable(function):
        raise InvalidSkill(f"@workflow takes options by name, as in @workflow(name={function!r}).")
    record_skill(declared := DeclaredWorkflow(function, options))
    return update_wrapper(WorkflowFunction(declared), function, updated=())


@contextmanager
def submitting_to(client: "Client") -> Iterator[None]:
    _local_clients.append(client)
    try:
        yield
    finally:
        _local_clients.remove(client)


@cache
def _default_client() -> "Client":
    from stretto.engine.client.client import Client  # A worker that only declares never needs it.

    return Client()
