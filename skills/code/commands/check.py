"""`stretto code check`: broken architecture rules."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from stretto.commands import BadUsage, Json, say, warn
from stretto.skills.code.commands import options
from stretto.skills.code.commands.options import valued
from stretto.skills.code.commands.updating import index_of, opened
from stretto.skills.code.wording import counted

_EXAMPLE = """\
    [layers]  # From the top. None may use one that is above it.
    web = "src/web/"
    domain = "src/domain/"\
"""


def check(
    repo: options.Repo = options.HERE,
    file: Annotated[
        Path | None, valued("--rules", "FILE", "The rules.", show_default="architecture.toml")
    ] = None,
    mode: Annotated[
        Literal["warn", "block", "propose"] | None,
        Option("--mode", help="For all rules, in place of the file's modes."),
    ] = None,
    since: Annotated[
        str | None, valued("--since", "COMMIT", "Only what it did not have yet.")
    ] = None,
    describe: Annotated[
        bool, Option("--describe", help="Print the rules as a planner is told them, and stop.")
    ] = False,
    max_age: options.MaxAge = None,
    snapshot: options.Snapshot = None,
    as_json: Json = False,
) -> None:
    """Check the architecture rules: layers and forbidden dependencies."""
    root = index_of(repo).root
    from stretto.skills.code.analysis.rules.check import violations
    from stretto.skills.code.analysis.rules.file import NAME, load_rules
    from stretto.skills.code.analysis.rules.patches import broken_since

    if not (rules := load_rules(root, file)):
        raise BadUsage(f"There are no rules in {file or root / NAME}. Write some:\n{_EXAMPLE}")
    if mode:
        rules = rules.in_mode(mode)
    if describe:
        options.answer(text := rules.describe(), as_json, text)
        return
    with opened([root], snapshot, max_age) as (reader,):
        idle = rules.idle(list(reader.files))
        found = violations(reader, rules) if since is None else broken_since(reader, rules, since)
    warn(f"No file belongs to `{name}`, so its rules check nothing." for name in idle)
    options.answer(found, as_json, *map(str, found))
    blocking = sum(each.blocks for each in found)
    say(tally(blocking, len(found) - blocking) if found else "No rule is broken.")
    raise Exit(1 if blocking else 0)


def tally(errors: int, warnings: int) -> str:
    return f"{counted(errors, 'error')}, {counted(warnings, 'warning')}."
