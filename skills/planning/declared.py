"""The skills. Each imports what it does when it is called, as every command loads this."""

from typing import Annotated, Any, cast

from pydantic import Field

from stretto.compose.catalog import UNROUTED
from stretto.skills.context import BuiltinContext, Context
from stretto.skills.declare import skill
from stretto.skills.options import Words
from stretto.skills.planning.thresholds import Thresholds


@skill(brings=["plan_monitor", "plan_review", "plan_accept"], tags=[UNROUTED])
async def planner(
    ctx: Context,
    goal: Annotated[
        str | None,
        Field(description="By default the state's goal, task, query, question, request or prompt."),
    ] = None,
    criteria: Annotated[
        Words, Field(description="CEL conditions on the state and `result`, for every plan.")
    ] = (),
    thresholds: Thresholds | None = None,
    among: tuple[str, ...] = (),
    state: Any = None,
    error: dict[str, str] | None = None,
) -> list[dict[str, Any]]:
    """Use in a `plan` step, to have a model plan how to reach a goal with the skills in `among`."""
    from stretto.skills.planning import planning

    work = planning.given(goal, state, criteria, thresholds)
    return await planning.plan(cast(BuiltinContext, ctx), work, among, error)


@skill(pool="io", tags=[UNROUTED])
def plan_monitor(
    ctx: Context, expects: tuple[str, ...] = (), state: dict[str, Any] | None = None
) -> str:
    """Internal. `planner` places this between steps, to stop a plan that is going wrong."""
    from stretto.skills.planning import check_steps

    return check_steps.monitor_plan(cast(BuiltinContext, ctx), expects, state or {})


@skill(pool="io", tags=[UNROUTED])
def plan_review(ctx: Context, plan: dict[str, Any], state: dict[str, Any]) -> dict[str, Any]:
    """Internal. `planner` places this after a plan's steps, to score their work."""
    from stretto.skills.planning import check_steps

    # `plan` is here to be stored with the steps, where every check reads it from the trail.
    return check_steps.review_plan(cast(BuiltinContext, ctx), state)


@skill(pool="io", tags=[UNROUTED])
def plan_accept(ctx: Context, result: Any, answer: str | None = None) -> Any:
    """Internal. Ends a plan of `planner` with its result, unless a person has rejected that."""
    from stretto.skills.planning import check_steps

    if answer is not None:
        check_steps.apply_answer(cast(BuiltinContext, ctx), answer)
    return result


@skill(tags=[UNROUTED])
async def agent(
    goal: str,
    tools: Annotated[list[str], Field(min_length=1, description="The skills that it may call.")],
    ctx: Context,
    instructions: Annotated[str, Field(description="Added to the prompt `agent`.")] = "",
    turns: Annotated[int, Field(ge=1, description="The most requests to the model.")] = 10,
    approved: Annotated[
        Words, Field(description="High-risk tools that need no approval. A plan cannot give this.")
    ] = (),
    thresholds: Thresholds | None = None,
) -> str:
    """Use for an open-ended task whose next step depends on what the last one found."""
    from stretto.skills.planning.agent import Agent

    own = cast(BuiltinContext, ctx)
    return await Agent(own, goal, thresholds or Thresholds()).run(
        tools, approved, instructions, turns
    )
