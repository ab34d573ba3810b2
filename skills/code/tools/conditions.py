"""What must hold before and after a tool. The catalog lists each one's text."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from stretto.skills.code.tools.contract import Condition, ToolInvocation
from stretto.skills.code.workspace.changeset import FileChange, as_bytes, digest

if TYPE_CHECKING:
    from stretto.skills.code.analysis.diagnostics.records import Diagnostic

_Fault: TypeAlias = Callable[[ToolInvocation], str | None]
#: How many faults a message lists.
_LISTED = 10


def _condition(text: str, kind: str = "bad_input") -> Callable[[_Fault], Condition]:
    return lambda fault: Condition(text, fault, kind)


@_condition("every path is inside the workspace")
def inside(use: ToolInvocation) -> None:
    args = use.args
    edited = (edit.path for edit in args.get("edits", ()))
    for path in (*edited, *args.get("paths", ()), *filter(None, [args.get("path")])):
        use.space.path(path)


@_condition("the file exists")
def exists(use: ToolInvocation) -> str | None:
    path = use.args["path"]
    return f"The file {path} does not exist." if use.space.read(path) is None else None


@_condition("there is no such file yet")
def absent(use: ToolInvocation) -> str | None:
    path = use.args["path"]
    taken = use.space.read(path) is not None
    return f"{path} is there already. Change it with propose_patch." if taken else None


@_condition("the patch was proposed in this workspace")
def proposed(use: ToolInvocation) -> str | None:
    id = use.args.get("patch")
    known = id is None or id in use.space.changeset.patches
    return None if known else f"There is no patch {id!r}. Give the one that propose_patch returned."


@_condition("its files are as they were when it was proposed, or it is applied already")
def current(use: ToolInvocation) -> str | None:
    patch = use.space.changeset.patches[use.args["patch"]]
    now = {path: use.space.read(path) for path in patch.contents}
    if now == patch.contents:
        return None
    stale = ", ".join(path for path in now if digest(now[path]) != patch.expects[path])
    return f"{stale} changed after the patch was proposed. Propose it again." if stale else None


@_condition("the new name is an identifier")
def identifier(use: ToolInvocation) -> str | None:
    name = use.args["new_name"]
    return None if re.fullmatch(r"(?!\d)[\w$]+", name) else f"{name!r} is not an identifier."


@_condition("the workspace has changes")
def changed(use: ToolInvocation) -> str | None:
    changes = use.space.changeset.changed
    return None if changes else "Nothing has changed, so there is nothing to do."


@_condition("no file has a new syntax error")
def parses(use: ToolInvocation) -> str | None:
    errors = syntax_errors(use.changes)[:_LISTED]
    return f"The change is not valid syntax: {' '.join(map(str, errors))}" if errors else None


@_condition("no blocking architecture rule is newly broken", "permission")
def lawful(use: ToolInvocation) -> str | None:
    from stretto.skills.code.analysis.rules.file import NAME
    from stretto.skills.code.analysis.rules.patches import newly_broken

    if not (use.changes and use.space.rules):
        return None
    if NAME in map(str.casefold, use.changes):
        return f"{NAME} holds the architecture rules, which only a person may change."
    with use.space.reader() as reader:
        broken = newly_broken(reader, use.space.rules, encoded(use.changes))
    use.warnings += [str(one) for one in broken if not one.blocks]
    blocking = [str(one) for one in broken if one.blocks][:_LISTED]
    return f"The change breaks an architecture rule: {' '.join(blocking)}" if blocking else None


@_condition("no file has changed", "bad_output")
def untouched(use: ToolInvocation) -> str | None:
    strays = ", ".join(use.space.strays()[:_LISTED])
    return f"Something else has written to the workspace: {strays}." if strays else None


@_condition("the files are as in the snapshot", "bad_output")
def restored(use: ToolInvocation) -> str | None:
    asked = {*map(use.space.path, use.args.get("paths", ()))}
    left = ", ".join(
        path
        for path, entry in use.space.changeset.changed.items()
        if use.changes.get(path, entry).after != entry.before and (path in asked or not asked)
    )
    return f"{left} could not be restored." if left else None


def syntax_errors(changes: Mapping[str, FileChange]) -> list["Diagnostic"]:
    """Only new ones, so that a file which the parser cannot read may still be edited."""
    from stretto.skills.code.analysis.diagnostics.records import introduced
    from stretto.skills.code.analysis.diagnostics.syntax import check_syntax

    found = []
    for path, (before, after, _) in changes.items():
        if after is not None and (errors := check_syntax(path, as_bytes(after))):
            found += introduced(check_syntax(path, as_bytes(before or "")), errors)
    return [one for one in found if one.severity == "error"]


def encoded(changes: Mapping[str, FileChange]) -> dict[str, bytes | None]:
    return {
        path: None if one.after is None else as_bytes(one.after) for path, one in changes.items()
    }
