"""The pieces of Markdown that the pages share."""

from collections.abc import Iterable, Sequence


def paragraphs(*parts: str | None) -> str:
    """Empty parts are left out."""
    return "\n\n".join(part.strip() for part in parts if part)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Without rows it is empty."""
    lines = [_row(row) for row in rows]
    return "\n".join([_row(headings), "|---" * len(headings) + "|", *lines]) if lines else ""


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(" ".join(one.split()).replace("|", r"\|") for one in cells) + " |"
