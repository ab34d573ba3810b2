"""The skills that make and discard a workspace, and the tools that work in one."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import Field

from stretto import Context, skill
from stretto.skills.code.extra import require_extra
from stretto.skills.code.pack.access import TAGS, Duration, Repo, as_failures, indexed, seconds
from stretto.skills.code.tools import checking, editing, versioning
from stretto.skills.code.tools.contract import WorkspaceTool
from stretto.skills.code.workspace import places
from stretto.skills.code.workspace.changeset import digest
from stretto.skills.code.workspace.workspace import Workspace

#: With it, a run can have the worker run any command, as a test.
PERMISSIONS = ["code"]
WorkspaceId = Annotated[str, Field(pattern=places.ID, description="The `id` of workspace_create.")]

TOOLS = (
    *(editing.propose_patch, editing.apply_patch, editing.create_file, editing.delete_file),
    *(editing.edit_file, editing.rename_symbol),
    *(checking.syntax_check, checking.type_check, checking.lint_run, checking.run_tests),
    *(versioning.git_diff, versioning.git_blame, versioning.git_log),
    *(versioning.git_commit, versioning.git_reset),
)
_TIMEOUTS = {"low": "10m", "medium": "1h", "high": "1d"}

stage = skill(side_effect="write", risk="low", tags=TAGS, requires=PERMISSIONS, timeout="1h")


@stage
def workspace_create(
    ctx: Context,
    repo: Repo = ".",
    base: Annotated[str, Field(description="The commit to start from.")] = "HEAD",
    test_command: Annotated[tuple[str, ...], Field(description="A program and arguments.")] = (),
    tests: Annotated[tuple[str, ...], Field(description="The only tests that count.")] = (),
    test_timeout: Duration = 300,
) -> dict[str, str]:
    """Use before changing a repository. It makes a git worktree, whose `id` the tools take."""
    from stretto.skills.code.workspace.lifecycle import create

    with indexed(repo) as index:
        id = digest([ctx.tenant, ctx.run_id, ctx.key])[:20]
        folder, limit = places.home() / id, seconds(test_timeout)
        space = create(folder, index.root, base, test_command, tests, limit)
    places.register(ctx, id)
    return {"id": id, "base": space.origin.base, "repo": f"{places.SCHEME}{id}"}


@stage
def workspace_discard(workspace: WorkspaceId, ctx: Context) -> None:
    """Use when done with a workspace. Its changes are lost, unless they were committed."""
    from stretto.skills.code.workspace.lifecycle import discard

    if folder := places.locate(ctx, workspace):
        with as_failures():
            discard(Workspace(folder))
    places.forget(ctx, workspace)


@contextmanager
def entered(ctx: Context, workspace: str) -> Iterator[Workspace]:
    require_extra()
    with as_failures(), places.entered(ctx, workspace) as space:
        yield space


def _declare(tool: WorkspaceTool) -> None:
    """As a skill that takes a workspace's ID in place of the workspace."""

    def use(workspace: WorkspaceId, ctx: Context, **args: Any) -> dict[str, Any]:
        with entered(ctx, workspace) as space:
            return tool.use(space, f"{ctx.run_id}/{ctx.key}", args)

    own = inspect.signature(use)
    parameters = [*own.parameters.values()][:2] + [
        *inspect.signature(tool.work).parameters.values()
    ][1:]
    use.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    use.__annotations__ = {one.name: one.annotation for one in parameters}
    use.__annotations__["return"] = own.return_annotation
    use.__doc__ = tool.description
    skill(
        use,
        name=tool.work.__name__,
        side_effect=tool.side_effect,
        risk=tool.risk,
        requires=PERMISSIONS,
        tags=[*TAGS, f"cost:{tool.cost}"],
        timeout=_TIMEOUTS[tool.cost],
    )


for _tool in TOOLS:
    _declare(_tool)
