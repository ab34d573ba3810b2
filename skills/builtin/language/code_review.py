"""`code_review`.

`approved` means that all findings are minor. Its task is `review`, and its prompt has `language`,
`focus` and `partial`.
"""

from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import Field
from typing_extensions import TypedDict

from stretto.skills.builtin import parts
from stretto.skills.builtin.language.asking import FOCUS, Focus, at_most, instructions
from stretto.skills.builtin.needs import Filled, settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill

_PROMPT = (
    """
Review this {% if language %}{{ language | tojson }} {% endif %}code or diff. Each line begins with
its number. Report only real problems, each with its line and a fix. A `critical` one loses data or
opens a security hole, a `major` one gives a wrong result or wastes much, and any other is `minor`.
Then sum up in a sentence.
{% if partial %}
This is one part of the code, so do not report what may be defined elsewhere.
{% endif %}
"""
    + FOCUS
)

Severity: TypeAlias = Literal["critical", "major", "minor"]


class ReviewComment(TypedDict):
    line: int | None
    severity: Severity
    problem: str
    fix: str


class Remarks(TypedDict):
    findings: Annotated[list[ReviewComment], at_most(20)]
    summary: str


class Review(TypedDict):
    approved: bool
    summary: str
    findings: list[ReviewComment]


@skill(
    side_effect="network",
    risk="low",
    tags=["code", "review", "bugs"],
    examples=[
        "review this code",
        "are there bugs in this function?",
        "look over my pull request",
        "check this diff for security problems",
        "how could this class be improved?",
    ],
)
async def code_review(
    code: Filled,
    ctx: Context,
    language: Annotated[str, Field(max_length=100)] = "",
    focus: Focus = "",
) -> Review:
    """Use when source code or a diff must be reviewed for bugs, security holes and style."""
    lines = code.removesuffix("\n").split("\n")
    listing = "\n".join(f"{number}| {line}" for number, line in enumerate(lines, 1))
    pieces = parts.filled(listing, settings_of(ctx).part_size)
    system = instructions(
        ctx, "code_review", _PROMPT, language=language, partial=len(pieces) > 1, focus=focus
    )
    replies = await parts.each(
        ctx, pieces, lambda part: ctx.llm.aextract(part, Remarks, system=system, task="review")
    )
    findings = [finding for reply in replies for finding in reply["findings"]]
    for finding in findings:
        if not 1 <= (finding["line"] or 0) <= len(lines):
            finding["line"] = None
    findings.sort(key=lambda one: (get_args(Severity).index(one["severity"]), one["line"] or 0))
    return Review(
        approved=all(finding["severity"] == "minor" for finding in findings),
        summary=" ".join(dict.fromkeys(reply["summary"].strip() for reply in replies)),
        findings=findings,
    )
