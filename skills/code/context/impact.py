"""What a change may break: the code that depends on it, its tests, and its documents."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from stretto.skills.code.context.dependents import Affected, DependentsWalk
from stretto.skills.code.context.targets import symbols_of
from stretto.skills.code.errors import BadRequest
from stretto.skills.code.index.reader import Reader
from stretto.skills.code.retrieval.indexes.domain import Mention, documents_about

#: Tests are sought at least this far away, because one that is missed lets a fault through.
_TEST_DEPTH = 6
#: Documents are looked up for this many of the changed symbols.
_DOCUMENTED = 100


@dataclass(frozen=True, slots=True)
class Impact:
    changed: list[Affected]
    callers: list[Affected]
    """The weakly covered first, and then the nearest. Mere imports come last."""
    tests: list[Affected]
    """The nearest first."""
    test_files: list[str]
    """Of all the tests that were reached, whatever the limit."""
    documents: list[Mention]
    left_out: dict[str, int]
    """How many more each list would have without the limit."""
    complete: bool
    """False if the change reaches too far to follow, or has uses that the graph cannot place."""
    receivers: list[Affected] = field(default_factory=list)
    """What is handed values that come from the change, without using it."""


def change_impact(
    reader: Reader, targets: Sequence[str], *, depth: int = 3, limit: int = 100
) -> Impact:
    """A target is a symbol's name or ID, a file, a folder, or lines, as in `app.py:10-20`."""
    if not targets or depth < 1 or limit < 1:
        raise BadRequest("Name a symbol or a file, and give a depth and a limit of 1 or more.")
    changed = {one.id: one for target in targets for one in symbols_of(reader, target)}
    walk = DependentsWalk(reader, changed)
    for distance in range(1, max(depth, _TEST_DEPTH) + 1):
        if not walk.step(distance):
            break
    found = walk.affected()
    tests = [one for one in found if walk.is_test(one.path)]
    others = [one for one in found if not walk.is_test(one.path)]
    others.sort(key=lambda one: (one.edge == "imports", _safety(one), one.guess, one.distance))
    mentions = (documents_about(reader, one) for one in list(changed.values())[:_DOCUMENTED])
    documents = list({one.path: one for each in mentions for one in each}.values())
    lists = {
        "changed": [one for one in others + tests if not one.distance],
        "callers": [one for one in others if 0 < one.distance <= depth],
        "tests": sorted(tests, key=lambda one: (one.edge == "imports", one.guess, one.distance)),
        "receivers": walk.receivers(),
    }
    sizes = {name: len(some) for name, some in lists.items()} | {"documents": len(documents)}
    return Impact(
        lists["changed"][:limit],
        lists["callers"][:limit],
        lists["tests"][:limit],
        list(dict.fromkeys(one.path for one in lists["tests"])),
        documents[:limit],
        {name: size - limit for name, size in sizes.items() if size > limit},
        walk.complete,
        lists["receivers"][:limit],
    )


def render(impact: Impact) -> str:
    sections = {
        "changed": [f"{one.symbol}{_remarks(one)}" for one in impact.changed],
        "callers": [f"{_use(one)}{_remarks(one)}" for one in impact.callers],
        "receivers": [_use(one) for one in impact.receivers],
        "tests": [_use(one) for one in impact.tests],
        "documents": [f"{one.path}:{one.line}  names {one.name}" for one in impact.documents],
    }
    lines = []
    for name, entries in sections.items():
        more = [f"and {impact.left_out[name]:,} more"] if name in impact.left_out else []
        lines += [name.title(), *(f"  {entry}" for entry in [*entries, *more] or ["none found"])]
    if not impact.complete:
        lines.append("These lists are incomplete: the change has more uses than can be followed.")
    return "\n".join(lines)


def _safety(one: Affected) -> float:
    """Without a report, a test that reaches it is taken to cover half."""
    return one.tested / 2 if one.coverage is None else one.coverage


def _use(one: Affected) -> str:
    name, via = (str(id).rpartition("::")[2] for id in (one.symbol, one.via))
    user = "" if one.symbol == one.path else f"{name} "
    if one.edge is None:
        return f"{one.path}:{one.line}  {user}is changed"
    edge = {
        "decorates": "is decorated by",
        "type-of": "takes",
        "receives": "gets a value from",
    }.get(str(one.edge), one.edge)
    return f"{one.path}:{one.line}  {user}{'perhaps ' * one.guess}{edge} {via}"


def _remarks(one: Affected) -> str:
    if one.coverage is not None:
        return f"  ({one.coverage:.0%} covered)"
    return "" if one.tested else "  (no test found)"
