"""The tools that ask git, and those that keep or drop the changes."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field

from stretto.skills.code.git import commit_of, git, why_not_new
from stretto.skills.code.tools import conditions as c
from stretto.skills.code.tools.checking import Paths
from stretto.skills.code.tools.contract import Condition, ToolInvocation, ToolResult, tool
from stretto.skills.code.tools.editing import FilePath
from stretto.skills.code.wording import counted
from stretto.skills.code.workspace.changeset import FileChange, digest
from stretto.skills.code.workspace.diffs import diff_of
from stretto.skills.code.workspace.workspace import Workspace

Line = Annotated[int, Field(ge=1, lt=2**31)]

_BLAMED = re.compile(
    r"^(\w{40,}) \d+ (\d+).*\nauthor (.*)\n.*\nauthor-time (-?\d+)\n(?:[^\t].*\n)*?"
    r"summary (.*)\n(?:[^\t].*\n)*\t(.*)",
    re.MULTILINE,
)


@tool("read", before=[c.inside], after=[c.untouched])
def git_diff(space: Workspace, paths: Paths = ()) -> ToolResult:
    """Use to see the `diff` of the workspace against its snapshot, new files included."""
    changes = _changes_in(space, paths)
    return ToolResult(
        f"{counted(len(changes), 'file')} changed.",
        {"diff": diff_of(changes)},
        read=[*changes],
        next=["run_tests", "git_commit"] if changes else ["propose_patch"],
    )


@tool("read", before=[c.inside, c.exists], after=[c.untouched])
def git_blame(
    space: Workspace, path: FilePath, start_line: Line = 1, end_line: Line | None = None
) -> ToolResult:
    """Use to learn which commit last changed each of a file's `lines`, and who made it."""
    path, span = space.path(path), f"{start_line},{end_line or ''}"
    answer = space.git("blame", "--line-porcelain", "--no-textconv", "-L", span, "--", path)
    lines = [
        {"line": int(line), **_commit(sha, author, time, subject), "text": text}
        for sha, line, author, time, subject, text in _BLAMED.findall(answer)
    ]
    commits = counted(len({one["commit"] for one in lines}), "commit")
    summary = f"{counted(len(lines), 'line')} of {path}, from {commits}."
    return ToolResult(summary, {"lines": lines}, read=[path], next=["git_log"])


@tool("read", before=[c.inside], after=[c.untouched])
def git_log(
    space: Workspace,
    path: FilePath | None = None,
    limit: Annotated[int, Field(ge=1, le=200)] = 20,
) -> ToolResult:
    """Use to list the latest `commits` up to the snapshot, of all files or of one path."""
    paths = [space.path(path)] if path else []
    form = "--format=%H%n%an%n%at%n%s"
    answer = space.git("log", "-z", form, f"-{limit + 1}", space.origin.base, "--", *paths)
    commits = [_commit(*entry.split("\n", 3)) for entry in answer.split("\0")[:-1]]
    return ToolResult(
        f"{counted(len(commits[:limit]), 'commit')}.",
        {"commits": commits[:limit]},
        read=paths,
        next=["git_blame"],
        truncated=len(commits) > limit,
    )


def _is_free(use: ToolInvocation) -> str | None:
    space, branch = use.space, use.args["branch"]
    return None if _landed(space, branch) else why_not_new(space.repo, branch)


def _is_on_branch(use: ToolInvocation) -> str | None:
    branch = use.args["branch"]
    return None if _landed(use.space, branch) else f"Something else has moved {branch!r}."


@tool(
    "write",
    risk="high",
    before=[c.changed, Condition("the branch is new", _is_free)],
    after=[Condition("the branch holds the changes, as one commit", _is_on_branch, "bad_output")],
)
def git_commit(
    space: Workspace, message: Annotated[str, Field(pattern=r"\S")], branch: str
) -> ToolResult:
    """Use to commit the changes on a new branch of the repository. Nothing is checked out."""
    from stretto.skills.code.workspace.lifecycle import commit

    if not (sha := _landed(space, branch)):
        sha = commit(space, message)
        # Noted first, so that another attempt knows the branch for its own.
        space.changeset.done[_landing(space, branch)] = {"commit": sha}
        space.save()
        git(space.repo, "update-ref", "-m", "stretto", f"refs/heads/{branch}", sha, "")
    return ToolResult(
        f"Committed {sha[:12]} on {branch}.",
        {"commit": sha, "branch": branch},
        read=[*space.changeset.changed],
        next=["workspace_discard"],
    )


@tool("write", risk="medium", before=[c.inside], after=[c.restored])
def git_reset(space: Workspace, paths: Paths = ()) -> ToolResult:
    """Use to drop the workspace's changes, and so go back to its snapshot."""
    changes = _changes_in(space, paths)
    return ToolResult(
        f"Restored {counted(len(changes), 'file')}.",
        contents={path: entry.before for path, entry in changes.items()},
        next=["propose_patch"],
    )


def _changes_in(space: Workspace, paths: tuple[str, ...]) -> dict[str, FileChange]:
    prefixes = tuple(f"{space.path(path)}/" for path in paths) or ("",)
    changed = space.changeset.changed
    return {path: changed[path] for path in changed if f"{path}/".startswith(prefixes)}


def _landing(space: Workspace, branch: str) -> str:
    return f"commit {digest([branch, space.changeset.changed])}"


def _landed(space: Workspace, branch: str) -> str | None:
    """The commit, if these very changes are on that branch already."""
    made: str | None = space.changeset.done.get(_landing(space, branch), {}).get("commit")
    return made if made and made == commit_of(space.repo, f"refs/heads/{branch}") else None


def _commit(sha: str, author: str, time: str, subject: str) -> dict[str, str]:
    date = datetime.fromtimestamp(int(time or 0), UTC).date().isoformat()
    return {"commit": sha[:12], "author": author, "date": date, "subject": subject}
