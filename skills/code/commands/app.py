"""`stretto code`: the commands of the code pack."""

from typer import Typer

from stretto.skills.code.commands import (
    check,
    context,
    diagnose,
    fix,
    index,
    memory,
    scan,
    search,
    symbols,
)

app = Typer(
    rich_help_panel="Understand code",
    help="Index, search, check and change a repository's code.",
    no_args_is_help=True,
)
for command in (
    *(index.index, search.search, symbols.symbol, symbols.callers),
    *(context.impact, context.map, context.context),
    *(diagnose.diagnose, check.check, scan.scan, fix.fix, memory.memory),
):
    app.command()(command)
