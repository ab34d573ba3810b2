"""`summarize_doc`: summarizes the parts of a long text, and then their summaries.

`max_words` is asked of the model, and not enforced. Its task is `summarize`, and its prompt has
`words`, `focus` and `joined`.
"""

from functools import partial
from typing import Annotated

from pydantic import Field

from stretto.skills.builtin import parts
from stretto.skills.builtin.language.asking import FOCUS, Focus, instructions, write
from stretto.skills.builtin.needs import settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.llm.errors import BadReply

_PROMPT = (
    """
Summarize the text in at most {{ words }} words, in its own language. Keep the names, numbers and
conclusions that matter, and add nothing. Reply with the summary alone.
{% if joined %}
The text is made of the summaries of one document's parts, in order.
{% endif %}
"""
    + FOCUS
)
#: A part's summary may have a word for so many characters of a full part: about a sixth of it.
_CHARACTERS_PER_WORD = 40


@skill(
    side_effect="network",
    risk="low",
    tags=["summary", "document"],
    examples=[
        "summarize this document",
        "give me the gist of this report",
        "tl;dr of the article below",
        "make this long text shorter",
        "write an abstract of the paper in 100 words",
        "what are the main points of these meeting notes?",
    ],
)
async def summarize_doc(
    document: str, ctx: Context, max_words: Annotated[int, Field(ge=1)] = 150, focus: Focus = ""
) -> str:
    """Use when a document, article or other long text must be summarized or made shorter."""
    size = settings_of(ctx).part_size
    text, joined = document.strip(), False

    async def summarize(words: int, part: str) -> str:
        system = instructions(
            ctx, "summarize_doc", _PROMPT, words=words, joined=joined, focus=focus
        )
        return await write(ctx, system, part, "summarize")

    while len(text) > size:
        shorten = partial(summarize, size // _CHARACTERS_PER_WORD)
        shorter = "\n\n".join(await parts.each(ctx, parts.filled(text, size), shorten))
        if len(shorter) > max(size, 0.8 * len(text)):
            raise BadReply(
                "The model's summaries are about as long as the text, so summarizing them would "
                "never end. Use another model for the task 'summarize'."
            )
        text, joined = shorter.strip(), True
    return await summarize(max_words, text) if text else ""
