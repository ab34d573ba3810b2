"""From the commands' help, in ops/cli."""

import re
from collections.abc import Iterator
from inspect import cleandoc
from typing import Any

import typer.main

from scripts.reference._markdown import paragraphs, table
from stretto.ops.cli.app import app


def page() -> str:
    panels: dict[str, list[str]] = {}
    root: Any = typer.main.get_command(app)
    # Not `list_commands`, which would add those of whatever packs are installed.
    for command in root.commands.values():
        panels.setdefault(command.rich_help_panel, []).extend(command_sections(command, "stretto"))
    return paragraphs(
        "# Commands",
        "`stretto COMMAND --help` prints the same text. [The command line](command-line.md) has\n"
        "what they all share: output, exit codes, and which Redis they use.",
        *(paragraphs(f"## {panel}", *sections) for panel, sections in panels.items()),
    )


def command_sections(command: Any, parent: str) -> Iterator[str]:
    name = f"{parent} {command.name}"
    shown = [one for one in command.params if not one.hidden]
    yield paragraphs(
        f"### {name}",
        cleandoc(command.help),
        table(["Argument", "Meaning"], [(_spelling(one), _meaning(one)) for one in shown]),
    )
    for subcommand in getattr(command, "commands", {}).values():
        yield from command_sections(subcommand, name)


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        name = re.sub(r"[][]", "", parameter.metavar)
        return f"`{name}`" if parameter.required else f"`[{name}]`"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return f"`{flags}`"
    return f"`{flags} {parameter.metavar or _choices(parameter)}`"


def _choices(option: Any) -> str:
    """Sorted, since `typing` keeps the order of whichever equal `Literal` was imported first."""
    kind = option.display_type(None).strip("<>").removeprefix("list[").removesuffix("]")
    return "|".join(sorted(kind.split("|")))


def _meaning(parameter: Any) -> str:
    return paragraphs(
        parameter.help,
        f"Default: `{parameter.default}`." if parameter.default else None,
        f"Variable: `{parameter.envvar}`." if parameter.envvar else None,
    )
