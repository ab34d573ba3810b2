"""`retrieve`. A retriever is any skill that takes `query` and `top_k`, and returns passages.

It searches the Markdown, reStructuredText, AsciiDoc, text, CSV and TSV files under the setting
`documents`, except hidden files, links and those over 20 MiB. Passages of up to 1,000 characters
are ranked by BM25, with English stemming, and `score` is relative to the best.
"""

from pathlib import Path
from typing import Annotated, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from stretto.skills.builtin.needs import Filled, NotConfigured, TopK, settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.errors import CallFailed
from stretto.skills.values import plain


@with_config(ConfigDict(extra="allow"))
class Passage(TypedDict):
    text: str
    source: str
    line: NotRequired[int]
    score: NotRequired[float]


@skill(
    side_effect="read",
    risk="low",
    tags=["documents", "knowledge base", "retrieval"],
    examples=[
        "find the passages about refunds in our documents",
        "search the knowledge base for the holiday policy",
        "what does the handbook say about expenses?",
        "look this up in our internal docs",
        "which of my files mention the merger?",
    ],
)
def retrieve(
    query: Annotated[Filled, Field(max_length=10_000)], ctx: Context, top_k: TopK = 5
) -> list[Passage]:
    """Use when the passages that bear on a question must be found in our own documents."""
    settings = settings_of(ctx)
    if settings.retriever:
        found = plain(ctx.call(settings.retriever, {"query": query, "top_k": top_k}))
        if not isinstance(found, list):
            message = f"The retriever '{settings.retriever}' must return a list of passages."
            raise CallFailed(message, "bad_output")
        return found[:top_k]

    from stretto.skills.builtin.retrieval.index import index_of

    matches = index_of(_folders(settings.documents)).search(query, top_k, ctx.progress)
    return [Passage(text=m.text, source=m.source, line=m.line, score=m.score) for m in matches]


def _folders(setting: Path | tuple[Path, ...]) -> tuple[Path, ...]:
    folders = [setting] if isinstance(setting, Path) else setting
    if not folders:
        raise NotConfigured(
            "retrieve has nowhere to look. Set `documents` in stretto.toml, or STRETTO_DOCUMENTS, "
            "to a folder, or name a skill of your own as `retriever`."
        )
    for folder in folders:
        if not folder.expanduser().is_dir():
            raise NotConfigured(f"The setting `documents` names {folder}, which is not a folder.")
    return tuple(folder.expanduser().resolve() for folder in folders)
