"""Repairs the arguments of a model's call, where it is plain what was meant."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from referencing import Registry, Resource

from stretto.skills.code.workspace.workspace import Workspace

_FILE = "file filename filepath path paths files"
#: By parameter, what other agents' tools call it. Case and separators are left out.
_SYNONYMS = {
    **dict.fromkeys(("path", "paths", "files"), _FILE),
    "tests": f"test testfile testpath {_FILE}",
    "targets": f"target symbol symbols {_FILE}",
    "old": "oldstr oldstring oldtext search find before",
    "new": "newstr newstring newtext replace replacement after",
    "content": "contents text filetext code",
    "query": "q pattern search text",
    **dict.fromkeys(("name", "symbol"), "name symbol symbolname oldname query"),
    "start_line": "start from line fromline linestart offset",
    "end_line": "end to toline lineend",
    "max_lines": "limit lines",
    "message": "commitmessage summary",
}


def fitted(value: Any, schema: Mapping[str, Any], root: Mapping[str, Any] | None = None) -> Any:
    """With the schema's names and types. What still does not fit is left for the tool to refuse."""
    root = root or schema
    if reference := schema.get("$ref"):
        resolver = Registry[Any]().resolver_with_root(Resource.opaque(root))
        schema = resolver.lookup(reference).contents
    types = {one.get("type") for one in schema.get("anyOf", [schema])}
    if isinstance(value, str) and not types & {"string", None}:
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if "items" in schema:
        items = value if isinstance(value, list) else [value]
        return [fitted(item, schema["items"], root) for item in items]
    if isinstance(value, dict) and (known := schema.get("properties")):
        given = {name: inner for name, inner in value.items() if inner is not None}
        for name in [*given]:
            meant = (one for one in known if one not in given and _is_name_for(name, one))
            given[name if name in known else next(meant, name)] = given.pop(name)
        return {name: fitted(inner, known.get(name, {}), root) for name, inner in given.items()}
    return value


def located(space: Workspace, args: Mapping[str, Any], *, existing: bool) -> dict[str, Any]:
    """With each path from the repository's top folder. Only an `existing` file is looked for."""

    def repaired(value: Any) -> Any:
        if isinstance(value, dict):
            return located(space, value, existing=existing)
        if isinstance(value, list):
            return [*map(repaired, value)]
        found = existing and args.get("old") != ""  # An edit with no `old` makes a file.
        return _path(space, value, found) if isinstance(value, str) else value

    keys = ("path", "paths", "tests", "files", "edits")
    return {name: repaired(value) if name in keys else value for name, value in args.items()}


def _is_name_for(name: str, parameter: str) -> bool:
    spelled = re.sub(r"[\W_]", "", name.lower())
    return spelled in (parameter.replace("_", ""), *_SYNONYMS.get(parameter, "").split())


def _path(space: Workspace, given: str, existing: bool) -> str:
    path, separator, test = given.strip().partition("::")
    path = path.replace("\\", "/")
    for root in (space.tree, space.repo, "."):
        path = path.removeprefix(f"{root}/")
    if existing and ".." not in path.split("/"):
        files = {*space.git("ls-files", "-z").split("\0"), *space.changeset.changed}
        if not any(f"{one}/".startswith(f"{path.rstrip('/')}/") for one in files):
            # It has folders too many, as a diff's `a/` or a guessed root, or else too few.
            shorter = sorted((one for one in files if one and path.endswith(f"/{one}")), key=len)
            meant = shorter[-1:] or [one for one in files if one.endswith(f"/{path}")]
            path = meant[0] if len(meant) == 1 else path
    return path + separator + test
