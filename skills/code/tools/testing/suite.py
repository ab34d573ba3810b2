"""One run of a workspace's tests."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from stretto.skills.code.errors import BadRequest
from stretto.skills.code.tools import sandbox
from stretto.skills.code.tools.contract import ToolResult
from stretto.skills.code.tools.reach import reach_of
from stretto.skills.code.tools.testing.command import (
    command_for,
    failed_to_start,
    is_pytest,
    needed_by,
    python_path,
)
from stretto.skills.code.tools.testing.results import SUITE, Results, compare, read_report
from stretto.skills.code.wording import listed
from stretto.skills.code.workspace.workspace import Workspace

_PYTEST = (
    *("-q", "--tb=short", "--continue-on-collection-errors", "--maxfail=0", "--rootdir=."),
    *("-o", "junit_family=xunit1"),  # It names each test's file.
)
#: pytest's exit codes when it has run all the tests, or found none.
_FINISHED = (0, 1, 5)


def run_suite(space: Workspace, tests: Sequence[str], affected: bool) -> ToolResult:
    command, chosen = command_for(space), tests
    if chosen and not is_pytest(command):
        raise BadRequest(f"Only pytest can be told which tests to run, and not {command[0]}.")
    if affected and not chosen and not space.origin.tests and is_pytest(command):
        chosen = _affected(space)
    targets = [_checked(space, test) for test in chosen or space.origin.tests]
    ran, results = run_once(space, targets)
    counts = Counter(results.values())
    facts = {
        **{status: counts[status] for status in ("passed", "failed", "skipped")},
        **compare(space, results, whole=not chosen and ran.code is not None),
        "whole": not chosen,
        "timed_out": ran.code is None,
        "command": shlex.join([*command, *targets]),
        "sandbox": ran.sandbox,
        "output": ran.output.replace(f"{space.tree}/", ""),
    }
    return ToolResult(
        _summary(space, ran, results),
        facts,
        ok=not counts["failed"],
        read=[target.partition("::")[0] for target in targets],
        next=["edit_file", "git_reset"] if counts["failed"] else ["git_diff", "git_commit"],
        truncated=ran.truncated,
    )


def _checked(space: Workspace, test: str) -> str:
    """So that it can be neither an option nor a file of options."""
    path, separator, name = test.partition("::")
    return "./" * (path[:1] in "-@") + space.path(path) + separator + name


def _affected(space: Workspace) -> list[str]:
    """Empty, which means all of them, unless the graph is sure which tests they are."""
    reach = reach_of(space)
    shared = any(PurePosixPath(path).name == "conftest.py" for path in reach.tests)
    return [*filter(is_test_file, reach.tests)] if reach.complete and not shared else []


def is_test_file(path: str) -> bool:
    """Whether pytest collects it by default."""
    return any(map(PurePosixPath(path).match, ("test*.py", "*_test.py")))


def run_once(
    space: Workspace, tests: Sequence[str], new: Sequence[str] = ()
) -> tuple[sandbox.SandboxResult, Results]:
    command, targets = command_for(space), [_checked(space, test) for test in tests]
    env = python_path(space.tree) | {"PYTHONDONTWRITEBYTECODE": "1"}
    with TemporaryDirectory(dir=space.folder, ignore_cleanup_errors=True) as out, space.lent():
        report = Path(out, "junit.xml")
        options = [*_PYTEST, "-o", f"cache_dir={out}", f"--junitxml={report}"]
        ran = sandbox.run(
            [*command, *(options if is_pytest(command) else ()), *targets],
            space.tree,
            space.origin.test_timeout,
            needed_by(command, space),
            env,
            writable=[Path(out)],
            cancelled=space.cancelled,
        )
        results, reported = read_report(report, new), report.exists()
    if failed_to_start(ran.code, ran.output) and not space.changeset.changed:
        raise BadRequest(
            f"The tests cannot be started with `{shlex.join(command)}`: {ran.output.strip()[:300]}"
            "\nInstall what it lacks, or give another test command."
        )
    if not is_pytest(command):
        return ran, {SUITE: "passed" if ran.code == 0 else "failed"}
    told = ran.code != 1 or "failed" in results.values()
    complete = reported and told and ran.code in _FINISHED
    return ran, results if complete else {**results, SUITE: "failed"}


def _summary(space: Workspace, ran: sandbox.SandboxResult, results: Results) -> str:
    counts = Counter(results.values())
    failed = [id for id, status in results.items() if status == "failed"]
    if ran.code is None:
        summary = f"The tests were stopped after {space.origin.test_timeout:g} s."
    elif SUITE in results:
        summary = f"The test command ended with code {ran.code}."
    elif not results:
        summary = "No tests were found."
    else:
        summary = f"Tests: {', '.join(f'{n:,} {status}' for status, n in sorted(counts.items()))}."
        summary += f" Failing: {listed(failed)}." * bool(failed)
    return summary if ran.sandbox == sandbox.ISOLATED else f"{summary} Sandbox: {ran.sandbox}."
