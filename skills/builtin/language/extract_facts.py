"""`extract_facts`.

It asks for at most 40 facts from each part, and drops repeats. Its task is `extract`, and its
prompt has `most` and `focus`.
"""

from typing import Annotated

from typing_extensions import TypedDict

from stretto.skills.builtin import parts
from stretto.skills.builtin.language.asking import FOCUS, Focus, at_most, folded, instructions
from stretto.skills.builtin.needs import settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill

_PROMPT = (
    """
List the facts that the text states, in its order and language: the {{ most }} most important, if it
has more. Write each once, as a short sentence that can be understood alone. Keep names, numbers and
dates exact. Leave out opinions, and add nothing.
"""
    + FOCUS
)
_MOST_IN_A_PART = 40


class ExtractedFacts(TypedDict):
    facts: Annotated[list[str], at_most(_MOST_IN_A_PART)]


@skill(
    side_effect="network",
    risk="low",
    tags=["facts", "extraction"],
    examples=[
        "extract the key facts from this text",
        "list the names, dates and figures that the report mentions",
        "pull out the factual statements",
        "what concrete details does this passage state?",
        "turn this press release into a list of facts",
    ],
)
async def extract_facts(text: str, ctx: Context, focus: Focus = "") -> list[str]:
    """Use when the facts, figures, names and dates that a text states are wanted as a list."""
    system = instructions(ctx, "extract_facts", _PROMPT, most=_MOST_IN_A_PART, focus=focus)
    replies = await parts.each(
        ctx,
        parts.filled(text, settings_of(ctx).part_size),
        lambda part: ctx.llm.aextract(part, ExtractedFacts, system=system, task="extract"),
    )
    facts: dict[str, str] = {}
    for fact in (fact.strip() for reply in replies for fact in reply["facts"]):
        facts.setdefault(folded(fact), fact)
    return [fact for fact in facts.values() if fact]
