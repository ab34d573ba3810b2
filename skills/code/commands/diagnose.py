"""`stretto code diagnose`: errors of syntax, lint and types."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from stretto.commands import BadUsage, Json, say, warn
from stretto.skills.code.commands import options
from stretto.skills.code.commands.check import tally
from stretto.skills.code.commands.options import timespan, valued
from stretto.skills.code.commands.updating import index_of, progress_printer
from stretto.skills.code.wording import counted


class Checker(StrEnum):
    syntax = "syntax"
    lint = "lint"
    types = "types"


def diagnose(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Files or folders of the repository. By default, all."),
    ] = None,
    repo: options.Repo = options.HERE,
    only: Annotated[
        list[Checker] | None, Option("--only", help="Run only this check. It may repeat.")
    ] = None,
    servers: Annotated[
        list[str] | None,
        valued("--server", "LANGUAGE=COMMAND", "A language server. It may repeat."),
    ] = None,
    timeout: Annotated[float, timespan("--timeout", "Per check.", show_default="5m")] = 300,
    as_json: Json = False,
) -> None:
    """List syntax errors, ruff's findings and language servers' errors, in one format."""
    root = index_of(repo).root
    from stretto.skills.code.analysis.diagnostics.lint import lint
    from stretto.skills.code.analysis.diagnostics.records import DiagnosticReport, merged
    from stretto.skills.code.analysis.diagnostics.syntax import check_files
    from stretto.skills.code.analysis.diagnostics.types import check_types
    from stretto.skills.code.index.paths import inside

    named, programs = paths or ["."], dict(map(_server, servers or ()))
    for path in named:
        if not (root / inside(root, path)).exists():
            raise BadUsage(f"{root} has no {path!r}. Give a path from its top folder.")
    checks: dict[Checker, Callable[[Path, list[str]], DiagnosticReport]] = {
        Checker.syntax: check_files,
        Checker.lint: partial(lint, timeout=timeout),
        Checker.types: partial(check_types, timeout=timeout, servers=programs),
    }
    chosen = [tool for tool in Checker if tool in (only or Checker)]
    tell, parts = progress_printer(), []
    for done, tool in enumerate(chosen):
        tell(100 * done / len(chosen), f"Checking {tool}")
        parts.append(checks[tool](root, named))
    found = merged(parts)
    warn(found.notes)
    if not found.checked:
        raise BadUsage("Nothing was checked: no tool here reads these files.")
    options.answer(found, as_json, *map(str, found.diagnostics))
    warnings = sum(each.severity == "warning" for each in found.diagnostics)
    files = counted(len(found.checked), "file")
    say(f"{tally(len(found.errors), warnings)} Checked {files}: {', '.join(found.tools)}.")
    raise Exit(1 if found.errors else 0)


def _server(text: str) -> tuple[str, list[str]]:
    language, _, command = text.partition("=")
    with suppress(ValueError):
        if words := shlex.split(command):
            return language, words
    raise BadUsage(f"{text!r} is not LANGUAGE=COMMAND. Write it like 'python=ty server'.")
