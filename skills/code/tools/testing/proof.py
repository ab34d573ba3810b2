"""Runs tests on a part of a change, to learn what they show about it."""

import ast
import warnings
from collections.abc import Sequence

from stretto import parse_python
from stretto.skills.code.fulltext.roles import belongs_to_tests
from stretto.skills.code.tools.testing.command import command_for, is_pytest
from stretto.skills.code.tools.testing.results import SUITE, Results, compare
from stretto.skills.code.tools.testing.suite import is_test_file, run_once
from stretto.skills.code.workspace.changeset import FileChange
from stretto.skills.code.workspace.workspace import Workspace


def weigh_tests(
    space: Workspace, fixed: Sequence[str], added: Sequence[str]
) -> tuple[dict[str, bool], list[str]]:
    """The tests that prove the change, and those that pass only because tests were changed."""
    unedited = _without_edits_to_tests(space, fixed)
    rewritten = compare(space, unedited, whole=False)["broken"]
    proof = _proving(space, [*fixed, *added, *rewritten])
    # A test that now demands the new behaviour was updated. One that accepts both was weakened.
    updated = {*proof, *(id.partition("::")[0] for id in proof)}
    bent = [id for id in fixed if unedited and unedited.get(id) != "passed"]
    weakened = [id for id in rewritten if id not in updated]
    return {id: ran or id in fixed for id, ran in proof.items()}, bent + weakened


def _proving(space: Workspace, newly_passing: Sequence[str]) -> dict[str, bool]:
    """Those that pass with the change, and fail if only its tests are in place.

    Each has False if it failed only because a file that the change wrote asked for a missing name.
    """
    tests, code = _parts(space)
    idle = all(_only_comments(path, space.changeset.changed[path]) for path in code)
    if idle or not (tests or newly_passing):
        return {}
    # The same choice for both runs, since a test may pass only in the company of others.
    chosen = [*newly_passing, *filter(is_test_file, tests)]
    now, before = (_results(space, chosen, kept) for kept in (tests + code, tests))
    proof = {}
    for id in (id for id, result in now.items() if result == "passed"):
        crashed = SUITE in before and id in newly_passing  # A hang leaves no test a result.
        file = id.partition("::")[0]
        if before.get(id) == "failed":
            proof[id] = True
        elif id not in before and (crashed or before.get(file) == "failed"):
            proof[id] = crashed or file not in tests
    return proof


def _without_edits_to_tests(space: Workspace, fixed: Sequence[str]) -> Results:
    tests, code = _parts(space)
    edited = [path for path in tests if space.changeset.changed[path].before is not None]
    if not (edited or (tests and fixed)):
        return {}
    # Any test may read a helper or data, and only the tests that count have an earlier result.
    whole = space.origin.tests or not all(map(is_test_file, edited))
    return _results(space, [] if whole else [*fixed, *edited], code)


def _only_comments(path: str, entry: FileChange) -> bool:
    """A test that such a change of Python mends is flaky, or reads the source as text."""
    if not path.endswith(".py") or entry.before is None or entry.after is None:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return _without_prose(entry.before) == _without_prose(entry.after)
    except (SyntaxError, ValueError, RecursionError):
        return False


def _without_prose(source: str) -> str:
    tree = parse_python(source)
    for node in ast.walk(tree):
        documentable = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
        if isinstance(node, documentable) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def _parts(space: Workspace) -> tuple[list[str], list[str]]:
    tests = [path for path in space.changeset.changed if belongs_to_tests(path)]
    return tests, [path for path in space.changeset.changed if path not in tests]


def _results(space: Workspace, tests: Sequence[str], keeping: Sequence[str]) -> Results:
    """Of their files or, if one has none that is known, of all that count."""
    files = sorted({id.partition("::")[0] for id in tests})
    known = is_pytest(command_for(space)) and all((space.tree / one).is_file() for one in files)
    new = [*filter(belongs_to_tests, keeping)]
    with space.at_base(keeping):
        return run_once(space, files if files and known else space.origin.tests, new)[1]
