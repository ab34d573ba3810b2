"""`classify_intent`.

The usual intents are `question`, `search`, `summarize`, `translate`, `calculate` and `code`, and
`general` is always a choice. It reads only the first part of a long text. Its task is `classify`,
and its prompt has `intents`.
"""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, create_model
from typing_extensions import TypedDict

from stretto.skills.builtin.language.asking import folded, instructions
from stretto.skills.builtin.needs import Filled, settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill

_PROMPT = """
Classify the user's message. Its `intent` is one of these:
{% for name, meaning in intents.items() %}
- {{ name | tojson }}{{ ": " ~ meaning if meaning else "" }}
{% endfor %}
Its `complexity` is simple if one step answers it, moderate if a few do, and complex if it needs
research or a plan. `confidence`, from 0 to 1, is how sure you are of the intent.
"""

_GENERAL = "general"
_USUAL = {
    "question": "asks about a document, or for an explanation",
    "search": "needs news or other current facts from the web",
    "summarize": "wants a text or a table made short",
    "translate": "wants text in another language",
    "calculate": "wants a number worked out",
    "code": "wants code written, run or reviewed",
}

Complexity: TypeAlias = Literal["simple", "moderate", "complex"]


class Classification(TypedDict):
    intent: str
    complexity: Complexity
    confidence: float


@skill(
    side_effect="network",
    risk="low",
    tags=["intent", "classification"],
    examples=[
        "classify the intent of this message",
        "which category does this ticket belong to?",
        "label this request as billing, support or sales",
        "work out what the customer wants",
        "triage this email by type and difficulty",
    ],
)
async def classify_intent(
    text: Filled,
    ctx: Context,
    intents: Annotated[
        list[str] | dict[str, str] | None,
        Field(description="The names to choose from, or each with what it means."),
    ] = None,
) -> Classification:
    """Use when a message must be labelled with its intent, and how complex it is to handle."""
    known = dict.fromkeys(intents, "") if isinstance(intents, list) else dict(intents or _USUAL)
    known[_GENERAL] = known.get(_GENERAL) or "anything else"
    reply = await ctx.llm.aextract(
        text[: settings_of(ctx).part_size],
        _shape(list(known)),
        system=instructions(ctx, "classify_intent", _PROMPT, intents=known),
        task="classify",
    )
    intent = {folded(name): name for name in known}.get(folded(reply.intent))
    return Classification(
        intent=intent or _GENERAL,
        complexity=reply.complexity,
        confidence=reply.confidence if intent else 0,
    )


def _shape(names: list[Any]) -> type[Any]:
    """It offers the names but takes any, as one that is unknown is no reason to ask again."""
    return create_model(
        "Classification",
        intent=(str, Field(json_schema_extra={"enum": names})),
        complexity=Complexity,
        confidence=(float, Field(ge=0, le=1)),
    )
