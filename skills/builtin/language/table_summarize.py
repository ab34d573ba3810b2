"""`table_summarize`.

Sums, means and the like are computed over all rows, and the model gets those with a sample of rows.
Its task is `summarize`, and its prompt has `focus`.
"""

import asyncio
from typing import Annotated, Any, Literal

from pydantic import Field

from stretto.skills.builtin.language.asking import FOCUS, Focus, instructions, write
from stretto.skills.builtin.needs import settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.values import to_json

_PROMPT = (
    """
Summarize a table in a short paragraph: what it holds, and what stands out. `figures` are exact, and
cover all of its rows, so quote them and do no sums of your own. If `rows` has fewer than
`row_count`, it is an even sample. Reply with the summary alone.
"""
    + FOCUS
)


@skill(
    side_effect="network",
    risk="low",
    tags=["table", "csv", "data"],
    examples=[
        "summarize this table",
        "what does this CSV show?",
        "describe the trends in these spreadsheet rows",
        "give me an overview of the sales data by column",
        "anything unusual in these query results?",
    ],
)
async def table_summarize(
    table: Annotated[
        str | list[dict[str, Any]] | list[list[Any]],
        Field(description="CSV, TSV or Markdown, objects, or rows of which the first is a header."),
    ],
    ctx: Context,
    focus: Focus = "",
    decimal: Annotated[
        Literal[".", ","] | None,
        Field(description="The decimal mark, if the table leaves it open."),
    ] = None,
) -> str:
    """Use when a table, a CSV file or rows of data must be described in words."""
    system = instructions(ctx, "table_summarize", _PROMPT, focus=focus)
    digest = await asyncio.to_thread(_digest, table, decimal, settings_of(ctx).part_size)
    return await write(ctx, system, digest, "summarize")


def _digest(given: str | list[Any], decimal: str | None, room: int) -> str:
    from stretto.skills.builtin.language import tables
    from stretto.skills.builtin.language.figures import figures

    table = tables.read(given)
    rows = table.rows
    while rows and len(to_json(rows)) > room:
        rows = rows[::2] if len(rows) > 1 else []
    exact = figures(table, decimal)
    return to_json(
        {"row_count": len(table.rows), "figures": exact, "header": table.header, "rows": rows}
    )
