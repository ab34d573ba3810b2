"""The decorators that users declare things with, and the record of what they have declared."""

import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, Literal, NamedTuple, ParamSpec, Protocol, TypeVar, Unpack, overload

from stretto.compose.reducers import BUILT_IN
from stretto.skills.celery.task import TaskSkill, is_task
from stretto.skills.context import Guard
from stretto.skills.errors import InvalidSkill
from stretto.skills.graphs.graph import Graph
from stretto.skills.options import SkillKeywords
from stretto.skills.skill import Skill, place_of
from stretto.skills.workflows.steps import (
    CeleryTask,
    SkillFunction,
    undecorated,
    with_steps,
)

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
R = TypeVar("R")
G = TypeVar("G", bound=Guard)
Kind = Literal["skill", "reducer", "guard", "hook"]


class ModuleLoad(NamedTuple):
    """One run of a module's code. A reload has new code, and a second import new globals."""

    code: CodeType
    globals: dict[str, Any]

    @classmethod
    def current(cls) -> "ModuleLoad | None":
        """None at a prompt, where each statement is loaded by itself."""
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        frame = next((one for one in frames if one.f_code.co_name == "<module>"), None)
        is_a_file = frame and not frame.f_code.co_filename.startswith("<")
        return cls(frame.f_code, frame.f_globals) if frame and is_a_file else None

    def replaces(self, other: "ModuleLoad | None") -> bool:
        if not other or other.code.co_filename != self.code.co_filename:
            return False
        return other.code is not self.code or other.globals is not self.globals


@dataclass(frozen=True, slots=True)
class Registration:
    kind: Kind
    name: str
    module: str
    place: str
    value: Any
    #: For a guard or a hook, the run of a module's code that declared it.
    load: ModuleLoad | None = None


#: Keyed by place too, so that a reloaded module replaces its own and clashes with no one.
_declared: dict[tuple[Kind, str, str], Registration] = {}


def declarations() -> list[Registration]:
    """All that this process has declared, oldest first."""
    return list(_declared.values())


def _record(kind: Kind, name: str, function: Callable[..., Any], value: Any) -> None:
    _add(Registration(kind, name, function.__module__, place_of(function), value))


def _record_unnamed(kind: Kind, function: Callable[..., Any]) -> None:
    """Many can share a name and a place, so only loading their module again replaces them."""
    load, place = ModuleLoad.current(), place_of(function)
    for key, old in list(_declared.items()):
        is_stale = load and old.place == place and load.replaces(old.load)
        if old.kind == kind and (is_stale or old.value == function):
            del _declared[key]
    _add(Registration(kind, str(id(function)), function.__module__, place, function, load))


def _add(declaration: Registration) -> None:
    key = declaration.kind, declaration.name, declaration.place
    _declared.pop(key, None)
    _declared[key] = declaration


def record_skill(declared: Skill) -> None:
    _record("skill", declared.name, declared.function, declared)


class _SkillDecorator(Protocol):
    @overload
    def __call__(self, function: CeleryTask, /) -> Any: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> SkillFunction[P, R]: ...


@overload
def skill(function: CeleryTask, /, **options: Unpack[SkillKeywords]) -> Any: ...
@overload
def skill(function: Callable[P, R], /, **options: Unpack[SkillKeywords]) -> SkillFunction[P, R]: ...
@overload
def skill(**options: Unpack[SkillKeywords]) -> _SkillDecorator: ...
def skill(function: Any = None, /, **options: Unpack[SkillKeywords]) -> Any:
    """Make a function, sync or async, or a Celery task available to workflows."""
    if function is None:
        return lambda later: skill(later, **options)
    if not callable(function):
        raise InvalidSkill(f"@skill takes its options by name, as in @skill(name={function!r}).")
    if is_task(function):
        declared: Skill = TaskSkill(function, options, typed=True)
    else:
        declared = Skill(undecorated(function), options)
    record_skill(declared)
    return with_steps(function, declared)


def graph(
    name: str,
    builder: Any = None,
    /,
    *,
    recursion_limit: int | None = None,
    types: Sequence[type] = (),
    asynchronous: bool = False,
    inputs: Sequence[str] | None = None,
    **options: Unpack[SkillKeywords],
) -> Any:
    """Register a LangGraph `StateGraph`, or a function that makes one, for `graph` steps.

    A compiled graph or an `@entrypoint` will do too. It takes a skill's options, and these:
    `recursion_limit` bounds an attempt's rounds of nodes, 500 by default.
    `types` lists classes in its state that no annotation or node's module names.
    `asynchronous` runs it with `astream` even if no node is seen to need that.
    With `inputs`, the keys that a step may give it, the function is not called until it first runs.
    """
    caller = sys._getframe(1)
    module, place = caller.f_globals["__name__"], f"{caller.f_code.co_filename}:{caller.f_lineno}"
    if not isinstance(name, str):
        raise InvalidSkill(f'{place}: the name comes first, as in stretto.graph("chat", builder).')
    if recursion_limit is not None and (type(recursion_limit) is not int or recursion_limit < 1):
        raise InvalidSkill(f"{place}: recursion_limit takes a whole number, 1 or more.")
    if isinstance(inputs, str):
        raise InvalidSkill(f"{place}: inputs takes a list of keys, as in inputs=[{inputs!r}].")

    def declare(source: Any) -> Any:
        written: SkillKeywords = {**options, "name": name}
        declared = Graph(
            source, written, place, recursion_limit, types, asynchronous, inputs, module
        )
        _add(Registration("skill", name, module, place, declared))
        return source

    return declare if builder is None else declare(builder)


@overload
def reducer(function: F, /, *, name: str | None = None) -> F: ...
@overload
def reducer(function: str | None = None, /, *, name: str | None = None) -> Callable[[F], F]: ...
def reducer(function: Any = None, /, *, name: str | None = None) -> Any:
    """Register `function(current, update)` for use in a workflow's `state`.

    A key's first write becomes its value. The function must be pure: it may be run again.
    """
    if not callable(function):
        return lambda later: reducer(later, name=name or function)
    name = name or function.__name__
    if name in BUILT_IN:
        raise InvalidSkill(f"'{name}' is a built-in reducer. Give yours another name.")
    _record("reducer", name, function, function)
    return function


def guard(function: G, /) -> G:
    """Wrap every skill call in `function(call, proceed)`, just inside the permission guard."""
    _record_unnamed("guard", function)
    return function


def on_worker_start(function: F, /) -> F:
    """Run a function, sync or async, once in each worker process before its first step."""
    _record_unnamed("hook", function)
    return function
