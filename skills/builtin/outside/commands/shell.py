"""The skill `shell`.

A command inherits only `PATH`, `HOME`, the locale and the like, and gets `IDEMPOTENCY_KEY`, the
same for each attempt. If `stdout` is over `max_output` or is not UTF-8, the step fails after the
command has run. Its process group ends with the step, background jobs included.
"""

import errno
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from stretto.compose.catalog import UNROUTED
from stretto.compose.expressions.conversion import as_text
from stretto.skills.builtin.needs import Filled, NotConfigured, settings_of
from stretto.skills.builtin.outside.access import placeholders_for, redacting, require_permissions
from stretto.skills.builtin.outside.commands import process
from stretto.skills.builtin.outside.commands.output import Output
from stretto.skills.builtin.outside.commands.quoting import bind
from stretto.skills.builtin.outside.placeholders import (
    WRITTEN,
    Name,
    Placeholders,
    Secrets,
    Values,
    as_bytes,
)
from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.errors import BadInput, CallFailed, Refused
from stretto.skills.settings import ShellSettings
from stretto.skills.values import STORED

#: All that a command inherits of the worker's environment, besides `shell.pass_env`.
INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
#: How many characters, from the end of its output, a failed command's error shows.
_EXCERPT = 2000


class Completed(TypedDict):
    exit_code: int
    stdout: str
    stderr: str


@skill(
    side_effect="write",
    risk="high",
    tags=[UNROUTED, "shell", "command"],
    examples=[
        "run this shell command",
        "build the project with make",
        "tag the release in git",
        "run the test suite",
        "list the files in this folder",
    ],
)
async def shell(
    command: Annotated[Filled, WRITTEN],
    ctx: Context,
    values: Values = {},  # noqa: B006
    secrets: Secrets = [],  # noqa: B006
    env: Annotated[dict[Name, str | bool | int | float], WRITTEN] = {},  # noqa: B006
    cwd: Annotated[str | None, WRITTEN] = None,
    success_codes: Annotated[list[int], Field(min_length=1)] = [0],  # noqa: B006
    stdin: Annotated[Any, STORED, Field(description="Its input: text, bytes or JSON.")] = None,
    strict: Annotated[bool, Field(description="False if stdout is a log, and may be cut.")] = True,
) -> Completed:
    """Use when a shell command must be run. Write `{name}` for data, and pass that in `values`."""
    settings = settings_of(ctx)
    allowed = settings.shell
    if not allowed.enabled:
        raise NotConfigured("shell is off on this worker. Turn on the setting `shell.enabled`.")
    require_permissions(ctx, allowed.requires, "shell.requires")
    with redacting(settings) as redactor:
        placeholders = placeholders_for(settings, values, secrets)
        script, variables = bind(command, placeholders)
        variables |= {name: placeholders.fill(as_text(text)) for name, text in env.items()}
        stdout, stderr = Output(allowed.max_output, redactor), Output(allowed.max_output, redactor)
        try:
            code = await process.run(
                [_program(allowed), "-c", "--", _without_nul("The command", script)],
                _folder(allowed, cwd or "", placeholders),
                _environment(allowed, {**placeholders.environment, **variables}, ctx.key),
                b"" if stdin is None else as_bytes(stdin),
                stdout,
                stderr,
            )
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise BadInput("A value is too long for a command. Pass it as `stdin`.") from None
            raise
        completed = Completed(exit_code=code, stdout=stdout.text(), stderr=stderr.text())
    if code not in success_codes:
        said = completed["stderr"].strip() or completed["stdout"].strip()
        raise CallFailed(f"The command exited with {code}.\n{said[-_EXCERPT:]}".rstrip())
    if strict and (flaw := stdout.flaw()):
        raise Refused(
            f"The command has run, but its stdout {flaw}. For a log, pass `strict: false`.",
            "bad_output",
        )
    return completed


def _program(allowed: ShellSettings) -> str:
    if found := shutil.which(allowed.program):
        return str(Path(found).absolute())
    raise NotConfigured(f"There is no {allowed.program}, which the setting `shell.program` names.")


def _folder(allowed: ShellSettings, template: str, placeholders: Placeholders) -> Path:
    for found in placeholders.find(template):
        path = Path(placeholders.text(found[1]))
        if found[1] in placeholders.values and (path.is_absolute() or ".." in path.parts):
            raise BadInput(f"{found[0]} is in `cwd`, so it must be a relative path without `..`.")
    folder = allowed.cwd / placeholders.fill(template)
    if not folder.is_dir():
        raise BadInput(f"There is no folder {folder}. Check `cwd`, and the setting `shell.cwd`.")
    return folder


def _environment(allowed: ShellSettings, given: Mapping[str, str], key: str) -> dict[str, str]:
    names = (*INHERITED, *allowed.pass_env)
    inherited = {name: os.environ[name] for name in names if name in os.environ}
    checked = {name: _without_nul(f"The variable {name}", text) for name, text in given.items()}
    return {**inherited, "IDEMPOTENCY_KEY": key, **checked}


def _without_nul(what: str, text: str) -> str:
    if "\0" in text:
        raise BadInput(f"{what} cannot hold a NUL character. Pass such data as `stdin`.")
    return text
