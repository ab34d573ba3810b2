"""The evidence on a change that needs no other program."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Any

from stretto.skills.code.agent.judging.interface import interface_changes
from stretto.skills.code.analysis.rules.patches import newly_broken
from stretto.skills.code.analysis.scanner.scan import scan_source
from stretto.skills.code.fulltext.roles import belongs_to_tests, role_of
from stretto.skills.code.syntax.parsing import TooCostly
from stretto.skills.code.tools.conditions import encoded
from stretto.skills.code.tools.reach import reach_of
from stretto.skills.code.tools.testing.command import command_for, is_pytest
from stretto.skills.code.workspace.changeset import FileChange, as_bytes
from stretto.skills.code.workspace.diffs import added_lines, diff_of
from stretto.skills.code.workspace.workspace import Workspace

#: The files that hold pytest's settings, and its part of one.
_SETTINGS = re.compile(r"\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini")
_SECTION = re.compile(r"^\[.*pytest.*(?:\n(?!\[).*)*", re.MULTILINE)
#: An item that only Rust's tests compile, up to the brace or semicolon that ends it.
_INLINE = re.compile(r"(?ms)^#\[(?:cfg\((?:all\()?|\w+::)?test\b.*?(?:(?=^\})|^\w[^\n]*;$|\Z)")


def inspect(space: Workspace) -> tuple[dict[str, Any], str]:
    """With the text that the change adds."""
    changes, broken = space.changeset.changed, []
    if space.rules:  # Steps that each keep the rules can break them together.
        with space.at_base(), space.reader() as reader:
            broken = newly_broken(reader, space.rules, encoded(changes))
    interface, unsafe, unparsed = list[str](), list[str](), list[str]()
    for path, entry in changes.items():
        try:
            interface += interface_changes(path, entry)
            unsafe += _newly_unsafe(path, entry)
        except TooCostly:
            unparsed.append(path)
    command = command_for(space)
    evidence = {
        "diff": diff_of(changes),
        "files": [*changes],
        "reach": asdict(reach_of(space)),
        "narrowed": bool(space.origin.tests),
        "interface": interface,
        "altered_tests": [path for path in changes if _alters_tests(path, changes[path])],
        "inline_tests": [path for path in changes if _alters_inline_tests(path, changes[path])],
        "test_setup": [path for path in changes if _alters_setup(path, changes[path], command)],
        "rules": [{"rule": one.rule, "blocks": one.blocks, "text": str(one)} for one in broken],
        "unsafe": unsafe,
        "unparsed": unparsed,
    }
    added = "".join(line for entry in changes.values() for line in added_lines(entry))
    return evidence, as_bytes(added).decode(errors="replace")


def _alters_tests(path: str, entry: FileChange) -> bool:
    """Whether it takes a line out of a test's file. Adding lines is what a fix should do."""
    return belongs_to_tests(path) and bool(added_lines(FileChange(entry.after, entry.before, None)))


def _alters_inline_tests(path: str, entry: FileChange) -> bool:
    """Rust's cannot be run apart from the code around them, so only adding to their end is safe."""
    before, after = (_INLINE.findall(text or "") for text in (entry.before, entry.after))
    return path.endswith(".rs") and not all(one in "".join(after) for one in before)


def _alters_setup(path: str, entry: FileChange, command: list[str]) -> bool:
    """Whether it changes how tests are run, by which any of them can be made to pass."""
    name = PurePosixPath(path).name
    is_script = PurePosixPath(path) in map(PurePosixPath, command[:2])
    if not is_pytest(command) and (is_script or role_of(path) == "config" or ".config." in name):
        return True
    if not _SETTINGS.fullmatch(name):
        return name == "conftest.py"
    before, after = ("".join(_SECTION.findall(text or "")) for text in (entry.before, entry.after))
    return before.split() != after.split()


def _newly_unsafe(path: str, entry: FileChange) -> Iterator[str]:
    before, after = (
        [one for one in scan_source(path, as_bytes(text or "")) if one.category == "unsafe"]
        for text in (entry.before, entry.after)
    )
    more = Counter(one.rule for one in after) - Counter(one.rule for one in before)
    return (str(one) for one in after if one.rule in more)
