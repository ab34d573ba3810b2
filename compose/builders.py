"""Workflows in typed Python. Each builder returns the mapping that a file would hold.

So built steps mix freely with dicts, and a planner can return them. They are checked when the
workflow is submitted. A key that is a Python keyword ends in `_`: `as_`, `with_`, `else_`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from datetime import datetime, timedelta
from os import PathLike
from typing import Any, Literal, Required, TypeAlias, TypedDict, Unpack

Step: TypeAlias = dict[str, Any]
Steps: TypeAlias = Step | Sequence[Step]
#: A skill's name, or the function that `@skill` decorated.
SkillRef: TypeAlias = str | Callable[..., Any]
Arguments: TypeAlias = Mapping[str, Any] | None
Condition: TypeAlias = str | bool
Duration: TypeAlias = float | str | timedelta


class StepOptions(TypedDict, total=False):
    """What every step takes. `needs` and those after it are for the steps of a `dag`."""

    id: str
    as_: str
    outputs: Mapping[str, Any]
    fallback: Steps
    undo: Steps
    needs: str | Sequence[str]
    when: Condition
    next: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]
    join: int
    start: bool


class CallOptions(StepOptions, total=False):
    """What a `skill` or `graph` step also takes. None leaves the skill's own option in force."""

    timeout: Duration | None
    retries: int | None
    backoff: Duration | Sequence[Duration] | None
    retry_if: Condition | None
    pool: str | None


class LimitOptions(TypedDict, total=False):
    tokens: int
    usd: float
    time: Duration
    steps: int
    depth: int
    calls: int
    repeats: int


class ConcurrencyOptions(TypedDict, total=False):
    key: str
    max: int
    full: Literal["wait", "replace"]


class ScheduleOptions(TypedDict, total=False):
    cron: Required[str]
    timezone: str
    overlap: Literal["skip", "wait", "replace", "allow"]


@dataclass(frozen=True)
class Workflow:
    """A workflow. Its fields are the top-level keys of a workflow file."""

    steps: Steps
    _: KW_ONLY
    name: str | None = None
    description: str | None = None
    inputs: Mapping[str, str | Mapping[str, Any]] | None = None
    other_inputs: bool | None = None
    state: Mapping[str, str] | None = None
    limits: LimitOptions | None = None
    fallback: Steps | None = None
    output: Any = None
    allowed_compositions: Sequence[tuple[SkillRef, SkillRef]] | None = None
    concurrency: ConcurrencyOptions | None = None
    schedule: ScheduleOptions | None = None
    labels: Mapping[str, Any] | None = None

    def to_data(self) -> dict[str, Any]:
        """The workflow as a mapping."""
        data = {field.name: getattr(self, field.name) for field in fields(self)}
        if pairs := self.allowed_compositions:
            data["allowed_compositions"] = [list(map(_name, pair)) for pair in pairs]
        return _mapping(**data)


def step(skill: SkillRef, with_: Arguments = None, **options: Unpack[CallOptions]) -> Step:
    """Call a skill."""
    return _mapping(skill=_name(skill), with_=with_, **options)


def assign(values: Mapping[str, Any], **options: Unpack[StepOptions]) -> Step:
    """Write state keys: a `set` step."""
    return _mapping(set=values, **options)


def sequence(*steps: Steps, **options: Unpack[StepOptions]) -> Step:
    """Run steps in order: a `steps` step."""
    return _mapping(steps=_flatten(steps), **options)


def parallel(
    *branches: Steps, concurrency: int | None = None, **options: Unpack[StepOptions]
) -> Step:
    """Run branches at once. Each argument is one branch, so a list runs in order."""
    return _mapping(parallel=list(branches), concurrency=concurrency, **options)


def each(
    items: str | Sequence[Any],
    do: Steps,
    *,
    item: str | None = None,
    concurrency: int | None = None,
    tolerate: int | str | None = None,
    errors: str | None = None,
    **options: Unpack[StepOptions],
) -> Step:
    """Run `do` for every element of a list, or of the list that an expression gives."""
    settings = _mapping(item=item, concurrency=concurrency, tolerate=tolerate, errors=errors)
    return _mapping(each=items, do=do, **settings, **options)


def when(
    condition: Condition, then: Steps, else_: Steps | None = None, **options: Unpack[StepOptions]
) -> Step:
    """Pick one of two branches: an `if` step."""
    return _mapping(if_=condition, then=then, else_=else_, **options)


def match(
    *cases: tuple[Condition, Steps], else_: Steps | None = None, **options: Unpack[StepOptions]
) -> Step:
    """Run the steps of the first `(condition, steps)` whose condition holds."""
    table = [{"when": condition, "do": steps} for condition, steps in cases]
    return _mapping(match=table, else_=else_, **options)


def loop(
    condition: Condition, do: Steps, *, max: int | None = None, **options: Unpack[StepOptions]
) -> Step:
    """Repeat `do` as long as a condition holds: a `while` step."""
    return _mapping(while_=condition, do=do, max=max, **options)


def plan(
    planner: SkillRef,
    among: Sequence[SkillRef],
    with_: Arguments = None,
    *,
    replan: Condition | None = None,
    **options: Unpack[StepOptions],
) -> Step:
    """Run the steps that a planner skill returns, which may use only what `among` lists."""
    names = _names(among)
    return _mapping(plan=_name(planner), among=names, with_=with_, replan=replan, **options)


def route(
    text: str,
    with_: Arguments = None,
    *,
    router: SkillRef | None = None,
    intent: str | None = None,
    table: Mapping[str, SkillRef] | None = None,
    among: Sequence[SkillRef] | None = None,
    default: SkillRef | None = None,
    **options: Unpack[StepOptions],
) -> Step:
    """Pick the skill that fits a request, and call it."""
    picks = _mapping(
        router=router and _name(router),
        table=table and {intent: _name(skill) for intent, skill in table.items()},
        among=among and _names(among),
        default=default and _name(default),
    )
    return _mapping(route=text, with_=with_, intent=intent, **picks, **options)


def dag(*steps: Steps, **options: Unpack[StepOptions]) -> Step:
    """Start each step once those that it `needs` have ended."""
    return _mapping(dag=_flatten(steps), **options)


def call(
    workflow: str | PathLike[str],
    with_: Arguments = None,
    *,
    timeout: Duration | None = None,
    **options: Unpack[StepOptions],
) -> Step:
    """Run another workflow as a child run."""
    return _mapping(call=workflow, with_=with_, timeout=timeout, **options)


def graph_step(
    graph: str,
    with_: Arguments = None,
    *,
    thread: str | None = None,
    **options: Unpack[CallOptions],
) -> Step:
    """Run a graph that `stretto.graph` has registered: a `graph` step."""
    return _mapping(graph=graph, with_=with_, thread=thread, **options)


def ask(
    text: str,
    *,
    choices: str | Sequence[Any] | None = None,
    schema: str | Mapping[str, Any] | None = None,
    timeout: Duration | None = None,
    default: Any = ...,
    approvers: Sequence[str] | None = None,
    quorum: int | None = None,
    **options: Unpack[StepOptions],
) -> Step:
    """Wait for an answer from a person or a webhook."""
    asking = _mapping(ask=text, choices=choices, schema=schema, timeout=timeout, **options)
    asking |= _mapping(approvers=approvers, quorum=quorum)
    return asking if default is ... else asking | {"default": default}


def receive(
    name: str,
    *,
    schema: str | Mapping[str, Any] | None = None,
    timeout: Duration | None = None,
    default: Any = ...,
    **options: Unpack[StepOptions],
) -> Step:
    """Take the next signal of this name, waiting for it if none has come."""
    receiving = _mapping(receive=name, schema=schema, timeout=timeout, **options)
    return receiving if default is ... else receiving | {"default": default}


def sleep(until: Duration | datetime, **options: Unpack[StepOptions]) -> Step:
    """Wait for a duration, or until a time."""
    return _mapping(sleep=until, **options)


def fail(message: str, **options: Unpack[StepOptions]) -> Step:
    """Fail with a message. `fail("${error}")` raises the caught error again."""
    return _mapping(fail=message, **options)


def _mapping(**keys: Any) -> dict[str, Any]:
    return {key.removesuffix("_"): value for key, value in keys.items() if value is not None}


def _flatten(groups: Sequence[Steps]) -> list[Step]:
    return [one for group in groups for one in ([group] if isinstance(group, dict) else group)]


def _names(skills: Sequence[SkillRef]) -> list[str]:
    return [skills] if isinstance(skills, str) else list(map(_name, skills))


def _name(skill: SkillRef) -> str:
    if isinstance(skill, str):
        return skill
    if declared := getattr(skill, "__stretto__", None):
        return str(declared.name)
    label = getattr(skill, "__name__", skill)
    raise TypeError(f"{label!r} is not a skill. Decorate it with @skill, or give a skill's name.")
