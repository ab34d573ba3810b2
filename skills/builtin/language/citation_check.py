"""`citation_check`: a model finds the claims, and what it quotes is then looked up.

Claims are `cited` or `uncited` or, with `sources`, `supported`, `contradicted` or `unsupported`.
Evidence counts only if it really occurs there, and no link is followed. `passed` means that every
claim is cited or supported. Its task is `verify`, and its prompt has `compare`.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from stretto.skills.builtin import parts
from stretto.skills.builtin.language.asking import at_most, folded, instructions, numbered
from stretto.skills.builtin.needs import settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.values import to_json

_PROMPT = """
List the claims of fact in the text that a careful reader would want a source for, each once.
{% if compare %}
For each, copy the words of a source that settle it, exactly, as `quote`, and say whether the source
`agrees` with the claim. If no source settles it, leave `quote` empty.
{% else %}
For each, copy the citation that the text gives for it, exactly, as `quote`: a mark such as [1], an
author and year, a link or a named source. If it gives none, leave `quote` empty.
{% endif %}
"""
_MOST_IN_A_PART = 40


class Found(TypedDict):
    claim: str
    quote: str


class Compared(Found):
    agrees: bool


class Citations(TypedDict):
    claims: Annotated[list[Found], at_most(_MOST_IN_A_PART)]


class Comparisons(TypedDict):
    claims: Annotated[list[Compared], at_most(_MOST_IN_A_PART)]


class CitedClaim(TypedDict):
    claim: str
    verdict: Literal["cited", "uncited", "supported", "contradicted", "unsupported"]
    evidence: str | None


class CitationReport(TypedDict):
    passed: bool
    claims: list[CitedClaim]


@skill(
    side_effect="network",
    risk="low",
    tags=["citations", "sources", "verification"],
    examples=[
        "check the citations in this essay",
        "which of these claims lack a reference?",
        "is this answer supported by its sources?",
        "fact-check the draft against the original",
        "verify that every statement is backed by evidence",
    ],
)
async def citation_check(
    text: str,
    ctx: Context,
    sources: Annotated[Any, Field(description="A source to check against, or a list.")] = None,
) -> CitationReport:
    """Use when a text's claims must be checked for citations, or verified against sources."""
    system = instructions(ctx, "citation_check", _PROMPT, compare=sources is not None)
    originals = [folded(one) for one in _texts(text if sources is None else sources)]

    def evidence(found: Found) -> str | None:
        quote = folded(found["quote"])
        return found["quote"] if quote and any(quote in one for one in originals) else None

    async def cited(part: str) -> list[CitedClaim]:
        reply = await ctx.llm.aextract(part, Citations, system=system, task="verify")
        return [_cited(found, evidence(found)) for found in reply["claims"]]

    async def compared(part: str) -> list[CitedClaim]:
        both = f"Sources:\n{numbered(sources)}\n\nText: {to_json(part)}"
        reply = await ctx.llm.aextract(both, Comparisons, system=system, task="verify")
        return [_compared(found, evidence(found)) for found in reply["claims"]]

    pieces = parts.filled(text, settings_of(ctx).part_size)
    checked = await parts.each(ctx, pieces, cited if sources is None else compared)
    claims = [claim for some in checked for claim in some]
    return CitationReport(
        passed=all(c["verdict"] in ("cited", "supported") for c in claims), claims=claims
    )


def _cited(found: Found, quote: str | None) -> CitedClaim:
    # A claim is in the text too, but is not its own citation.
    if quote is None or folded(quote) == folded(found["claim"]):
        return CitedClaim(claim=found["claim"], verdict="uncited", evidence=None)
    return CitedClaim(claim=found["claim"], verdict="cited", evidence=quote)


def _compared(found: Compared, quote: str | None) -> CitedClaim:
    return CitedClaim(
        claim=found["claim"],
        verdict="unsupported" if not quote else "supported" if found["agrees"] else "contradicted",
        evidence=quote,
    )


def _texts(value: Any) -> Iterator[str]:
    """What a quote may come from: a value as the model saw it, and the texts inside it."""
    yield to_json(value)
    waiting = [value]
    while waiting:
        match waiting.pop():
            case str(text):
                yield text
            case list(items):
                waiting += items
            case dict(fields):
                waiting += fields.values()
