"""From the commands' help, in skills/code/commands."""

from typing import Any

import typer.main

from scripts.reference._markdown import paragraphs
from scripts.reference.commands import command_sections
from stretto.ops.cli.app import app


def page() -> str:
    root: Any = typer.main.get_command(app)
    evaluate = root.get_command(None, "eval")
    return paragraphs(
        "# The code pack's commands",
        "`stretto code COMMAND --help` prints the same text.",
        "## Working on code",
        *command_sections(root.get_command(None, "code"), "stretto"),
        "## Measuring",
        *command_sections(evaluate.get_command(None, "code"), "stretto eval"),
        *command_sections(evaluate.get_command(None, "agent"), "stretto eval"),
    )
