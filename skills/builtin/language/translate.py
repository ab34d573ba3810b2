"""`translate`.

Its task is `translate`, and its prompt has `target` and `source`.
"""

from typing import Annotated

from pydantic import Field

from stretto.skills.builtin import parts
from stretto.skills.builtin.language.asking import instructions, write
from stretto.skills.builtin.needs import Filled, settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill

_PROMPT = """
Translate the text {% if source %}from {{ source | tojson }} {% endif %}into {{ target | tojson }}.
Keep its meaning, tone and layout, and leave code, links and placeholders as they are.
Reply with the translation alone.
"""

Language = Annotated[Filled, Field(max_length=100, description="A language's name or code.")]


@skill(
    side_effect="network",
    risk="low",
    tags=["translation", "language"],
    examples=[
        "translate this into French",
        "how do you say good morning in Japanese?",
        "put this German email into English",
        "I need a Spanish version of this paragraph",
        "이 문장을 영어로 번역해 줘",
        "traduce este texto al inglés",
    ],
)
async def translate(
    text: str, target: Language, ctx: Context, source: Language | None = None
) -> str:
    """Use when text must be translated from one language into another."""
    system = instructions(ctx, "translate", _PROMPT, target=target, source=source)

    async def translated(part: str) -> str:
        if not part.strip():
            return part
        before, words, after = part.partition(part.strip())
        return before + await write(ctx, system, words, "translate") + after

    # The reply is as long as the part, and in some scripts takes several times the tokens.
    pieces = list(parts.split(text, settings_of(ctx).part_size // 3))
    return "".join(await parts.each(ctx, pieces, translated))
