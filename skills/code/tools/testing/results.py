"""Reads pytest's JUnit report, and keeps the snapshot's results to compare later ones with."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal, TypeAlias
from xml.etree import ElementTree

from stretto.skills.code.workspace.changeset import save_json
from stretto.skills.code.workspace.workspace import Workspace

Results: TypeAlias = Mapping[str, Literal["passed", "failed", "skipped"]]

#: Stands for all tests, where a runner tells no more than its exit code.
SUITE = "(the test command)"
_LARGEST_REPORT = 2**27
#: The end of a traceback, for want of a name. What None or a built-in lacks shows a wrong value.
_NO_NAME = re.compile(
    r"^(\S+):\d+: in .*\n(?: .*\n)*E +(?:(?:Import|ModuleNotFound|Name)Error"
    r"|AttributeError: (?!'(?:NoneType|[a-z]+)' object)|TypeError: .* unexpected keyword"
    r"|.*\nE .* False = hasattr\().*(?:\nE.*)*\s*\Z",
    re.MULTILINE,
)


def read_report(file: Path, new: Collection[str] = ()) -> Results:
    """By pytest's IDs, if any. A name that a `new` file lacks fails it, as its import would."""
    # The tests could have put anything there.
    if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_REPORT:
        return {}
    try:
        cases = [*ElementTree.parse(file).iter("testcase")]
    except ElementTree.ParseError:
        return {}
    results: dict[str, Literal["passed", "failed", "skipped"]] = {}
    for case in cases:
        id, parts = _id_of(case), {part.tag for part in case}
        lack = _NO_NAME.search(case.findtext("failure") or case.findtext("error", ""))
        if lack and lack[1] in new:
            id = id.partition("::")[0]
        failed = parts & {"failure", "error"} or results.get(id) == "failed"
        results[id] = "failed" if failed else "skipped" if "skipped" in parts else "passed"
    return results


def compare(space: Workspace, now: Results, *, whole: bool) -> dict[str, list[str]]:
    """With the snapshot's. While nothing has changed, these are the snapshot's."""
    file = space.folder / "baseline.json"
    before = json.loads(file.read_bytes()) if file.exists() else {}
    if not space.changeset.changed:
        save_json(file, before := {**before, **now})
    failing = [id for id in now if now[id] == "failed"]
    passing = [id for id in now if now[id] == "passed"]
    # A file that could not be imported has one result, in place of those of its tests.
    loaded = {id.partition("::")[0] for id in now if "::" in id} | ({SUITE} if passing else set())
    silent = [
        id
        for id, was in before.items()
        if was != "skipped" and id not in loaded
        if now.get(id, "skipped" if whole else None) == "skipped"
    ]
    return {
        "broken": [id for id in failing if before.get(id) != "failed"],
        "still_failing": [id for id in failing if before.get(id) == "failed"],
        "fixed": [id for id in passing if before.get(id) == "failed"],
        "added": [id for id in passing if before and id not in before],
        "collected": [id for id in sorted(loaded) if before.get(id) == "failed"],
        "dropped": [id for id in silent if before[id] == "passed"],
        "silenced": [id for id in silent if before[id] == "failed"],
    }


def _id_of(case: ElementTree.Element) -> str:
    file, owner, name = (case.get(key, "") for key in ("file", "classname", "name"))
    module = file.removesuffix(".py").replace("/", ".")
    if not owner:
        return file or name
    if not file or not f"{owner}.".startswith(f"{module}."):  # It is inherited from another file.
        return f"{owner}::{name}"
    return "::".join([file, *owner.removeprefix(module).split(".")[1:], name])
