"""The tools that change files."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from stretto.skills.code.errors import BadRequest
from stretto.skills.code.tools import conditions as c
from stretto.skills.code.tools.contract import ToolResult, tool
from stretto.skills.code.tools.fitting import edited
from stretto.skills.code.wording import counted, listed
from stretto.skills.code.workspace.changeset import FileChange, ProposedPatch, digest
from stretto.skills.code.workspace.diffs import diff_of
from stretto.skills.code.workspace.workspace import Workspace

FilePath = Annotated[str, Field(min_length=1, description="From the repository's top folder.")]
PatchId = Annotated[str, Field(description="As propose_patch returned it.")]
Old = Annotated[
    str, Field(description="Text that the file has exactly once. Empty for a new file.")
]
New = Annotated[str, Field(description="What takes its place.")]

_SAFE = (c.parses, c.lawful)


class Edit(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    path: FilePath
    old: Old
    new: New


@tool("write", risk="medium", before=[c.inside], after=_SAFE)
def edit_file(space: Workspace, path: FilePath, old: Old, new: New) -> ToolResult:
    """Use to replace some text of a file. It checks the syntax, and writes at once."""
    changes = _changes(space, [Edit(path=path, old=old, new=new)])
    return ToolResult(
        f"Changed {', '.join(changes)}.",
        {"diff": diff_of(changes)},
        read=[*changes],
        contents={path: entry.after for path, entry in changes.items()},
        next=["run_tests"],
    )


@tool("cpu", before=[c.inside], after=[c.untouched])
def propose_patch(
    space: Workspace, edits: Annotated[list[Edit], Field(min_length=1)]
) -> ToolResult:
    """Use to turn edits into a `patch` and its `diff`. Nothing is written until it is applied."""
    changes = _changes(space, edits)
    patch = ProposedPatch(
        {path: digest(entry.before) for path, entry in changes.items()},
        {path: entry.after for path, entry in changes.items()},
    )
    id = digest([patch.expects, patch.contents])[:12]
    space.changeset.patches.setdefault(id, patch)
    space.save()
    return ToolResult(
        f"Patch {id} would change {counted(len(changes), 'file')}.",
        {"patch": id, "diff": diff_of(changes)},
        read=[path for path, entry in changes.items() if entry.before is not None],
        next=["apply_patch"],
    )


@tool("write", risk="medium", before=[c.proposed, c.current], after=_SAFE)
def apply_patch(space: Workspace, patch: PatchId) -> ToolResult:
    """Use to write a proposed patch to its files: all of it or none, and never twice."""
    contents = space.changeset.patches[patch].contents
    again = all(space.read(path) == text for path, text in contents.items())
    summary = f"Patch {patch} {'was already' if again else 'is'} applied to {', '.join(contents)}."
    return ToolResult(
        summary, read=[*contents], contents=contents, next=["type_check", "run_tests"]
    )


@tool("write", risk="medium", before=[c.inside, c.absent], after=_SAFE)
def create_file(space: Workspace, path: FilePath, content: str) -> ToolResult:
    """Use to add a file, with any folders that it needs."""
    path = space.path(path)
    return ToolResult(f"Created {path}.", contents={path: content}, next=["lint_run", "run_tests"])


@tool("write", risk="high", before=[c.inside, c.exists], after=[c.lawful])
def delete_file(space: Workspace, path: FilePath) -> ToolResult:
    """Use to remove a file."""
    path = space.path(path)
    return ToolResult(f"Deleted {path}.", read=[path], contents={path: None}, next=["run_tests"])


@tool("write", risk="medium", cost="medium", before=[c.identifier], after=_SAFE)
def rename_symbol(
    space: Workspace,
    symbol: Annotated[str, Field(min_length=1, description="Such as Cart.total, or an ID.")],
    new_name: str,
) -> ToolResult:
    """Use to rename a definition, its overrides and their uses. `left` has other mentions."""
    from stretto.skills.code.tools.renaming import renamed

    with space.reader() as reader:
        contents, places, left = renamed(space, reader, symbol, new_name)
    summary = f"Renamed {symbol} in {counted(places, 'place')} of {counted(len(contents), 'file')}."
    if left:
        summary += f" The old name still stands at {listed(left)}."
    following = ["propose_patch"] * bool(left) + ["type_check", "run_tests"]
    return ToolResult(summary, {"left": left}, read=[*contents], contents=contents, next=following)


def _changes(space: Workspace, edits: list[Edit]) -> dict[str, FileChange]:
    contents: dict[str, str | None] = {}
    for edit in edits:
        path = space.path(edit.path)
        text = contents[path] if path in contents else space.read(path)
        contents[path] = edited(path, text, edit.old, edit.new)
    if not (changes := space.preview(contents)):
        raise BadRequest("These edits change nothing. `new` must differ from `old`.")
    return changes
