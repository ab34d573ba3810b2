"""The steps of `agent/workflow.yaml` that are not tools.

These skills and the graph are internal: only that workflow may call them.
"""

from typing import Any, Literal, cast

from stretto import Context, Refused, graph
from stretto.skills.code.agent.templates import KEEP_BEHAVIOUR, Kind, kind_of
from stretto.skills.code.extra import require_extra
from stretto.skills.code.pack.access import TAGS, Repo, indexed
from stretto.skills.code.pack.workspaces import PERMISSIONS, WorkspaceId, entered, stage
from stretto.skills.code.tools import sandbox


@stage
def code_fix_accept(
    task: str,
    repo: Repo,
    kind: Kind | None,
    branch: str | None,
    approval: Literal["ask", "auto"],
    allow_failing: bool,
    memory: bool,
    plans: int,
    thresholds: dict[str, float],
    shares: dict[str, float],
    tuning: dict[str, float],
    base: str,
    ctx: Context,
) -> dict[str, Any]:
    """Internal. Checks a task for the coding agent, and settles its kind and its branch."""
    with indexed(repo) as index:
        from stretto.skills.code.agent.order import FixRequest, branch_for, check

        branch = branch_for(task, ctx.run_id[-6:]) if branch is None else branch
        check(index.root, base, branch, thresholds, shares, tuning)
        sandbox.require()
    if not ctx.llm.configured:
        raise Refused(
            "The coding agent needs a language model. Set `default` under [models] in the "
            "worker's stretto.toml, or set STRETTO_MODELS.",
            "skill_error",
        )
    order = FixRequest(
        task=task,
        kind=kind or kind_of(task),
        needs_no_test=kind in KEEP_BEHAVIOUR,
        branch=branch,
        approval=approval,
        allow_failing=allow_failing,
        memory=memory,
        plans=plans,
        thresholds=thresholds,
    )
    return {**order}


@stage
def code_fix_brief(
    workspace: WorkspaceId,
    order: dict[str, Any],
    baseline: dict[str, Any],
    context_budget: int,
    shares: dict[str, float],
    tuning: dict[str, float],
    ctx: Context,
) -> dict[str, Any]:
    """Internal. Indexes a workspace, and gathers the code, rules and past cases for a task."""
    with entered(ctx, workspace) as space:
        from stretto.skills.code.agent.briefing import brief
        from stretto.skills.code.agent.order import FixRequest, shares_of
        from stretto.skills.code.retrieval.tuning import Tuning

        ranking, divided = Tuning().changed(tuning), shares_of(shares)
        request = cast(FixRequest, order)
        return {**brief(ctx, space, request, baseline, context_budget, divided, ranking)}


def _agent() -> Any:
    """Internal. Explores, edits and reviews, until a change is approved or it gives up."""
    require_extra()
    from stretto.skills.code.agent.graph import build

    return build()


graph(
    "code_agent",
    _agent,
    inputs=["workspace", "order", "baseline", "brief"],
    side_effect="write",
    risk="high",
    tags=TAGS,
    requires=PERMISSIONS,
    timeout="1d",
    recursion_limit=10_000,
)


@stage
def code_fix_remember(
    workspace: WorkspaceId,
    order: dict[str, Any],
    attempt: dict[str, Any],
    committed: dict[str, Any],
    ctx: Context,
) -> None:
    """Internal. Adds the agent's committed change to the repository's decision memory."""
    with entered(ctx, workspace) as space:
        from stretto.skills.code.agent.remembering import remember

        landed = {"verdict": "accepted", **{key: committed[key] for key in ("commit", "branch")}}
        if order["memory"]:
            remember(ctx, space.origin, attempt | landed)
