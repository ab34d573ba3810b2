"""What depends on a workspace's changes, going by the code graph."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field

from stretto.skills.code.context.dependents import Affected
from stretto.skills.code.context.impact import Impact, change_impact
from stretto.skills.code.fulltext.roles import role_of
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.workspace.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Reach:
    #: Unchanged files that use what has changed.
    users: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    callers: list[str] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    #: The changed symbols and their direct users that tests cover weakly, or not at all.
    weak: list[str] = field(default_factory=list)
    #: False if tests may be missing from the list, as after a change of settings or data.
    complete: bool = True


def reach_of(space: Workspace) -> Reach:
    """In the graph as it is and as it was, for what is gone has no edges any more."""
    changed = space.changeset.changed
    if not changed:
        return Reach()
    with space.at_base(), space.reader() as reader:
        old = [*_impacts(reader, {p: (one.before, one.after) for p, one in changed.items()})]
    with space.reader() as reader:
        new = [*_impacts(reader, {p: (one.after, one.before) for p, one in changed.items()})]
        known = reader.files
    both = [*new, *old]
    tests = [path for one in both for path in one.test_files]
    tests += [path for path in changed if role_of(path) == "test"]
    callers = [caller for one in both for caller in one.callers if caller.distance == 1]
    users = (one.path for one in (*callers, *(test for one in both for test in one.tests)))
    near = (one for each in new for one in (*each.changed, *each.callers) if one.distance < 2)
    weak = (one.symbol for one in near if one.symbol != one.path and _is_weak(one))
    flows = [receiver for one in new for receiver in one.receivers]
    code = all(path not in known or known[path].language for path in changed)
    return Reach(
        [path for path in dict.fromkeys(users) if path in known and path not in changed],
        [path for path in dict.fromkeys(tests) if path in known],
        [*dict.fromkeys(f"{one.symbol} {one.edge} {one.via}" for one in callers + flows)],
        [*dict.fromkeys(f"{m.path}:{m.line} names {m.name}" for i in both for m in i.documents)],
        [*dict.fromkeys(weak)],
        code and all(one.complete for one in both),
    )


def _is_weak(one: Affected) -> bool:
    return not one.tested if one.coverage is None else one.coverage < 0.5


def _impacts(reader: Reader, texts: dict[str, tuple[str | None, str | None]]) -> Iterator[Impact]:
    """`texts` has each file as the reader sees it, and its other version."""
    targets = []
    for path, (seen, other) in texts.items():
        if (file := reader.file(path)) and file.lines:
            lines = (seen or "").split("\n"), (other or "").split("\n")
            for tag, start, end, _, _ in difflib.SequenceMatcher(None, *lines).get_opcodes():
                if tag != "equal" and start < min(end, file.lines):
                    targets.append(f"{path}:{start + 1}-{min(end, file.lines)}")
    if targets:
        yield change_impact(reader, targets)
