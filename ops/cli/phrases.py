"""Figures and failures, as people read them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from stretto.compose.expressions.conversion import as_text
from stretto.engine.client.views import Question


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def cost(tokens: int, usd: float) -> list[str]:
    """Only what is not zero."""
    dollars = f"${usd:,.2f}" if usd >= 0.1 else f"${usd:.9f}".rstrip("0").ljust(5, "0")
    return [text for text, amount in ((count(tokens, "token"), tokens), (dollars, usd)) if amount]


def failure(error: Mapping[str, Any], *, with_step: bool = True) -> str:
    place = f" at step {error['step']}" if with_step and error["step"] else ""
    # A `KeyError`'s message, for one, means nothing without its type.
    raised = f"{error['type']}: " if error["kind"] == "skill_error" and error["type"] else ""
    return f"{error['kind']}{place}: {raised}{error['message']}"


def moment(time: datetime) -> str:
    """In the local zone."""
    return time.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def question(asked: Question) -> str:
    """With a hint at what it takes."""
    hint = " | ".join(map(as_text, asked.choices or ()))
    if asked.schema and not hint:
        simple = asked.schema.keys() == {"type"}
        hint = as_text(asked.schema["type"] if simple else asked.schema)
    return f"{asked.text} [{'yes | no' if hint == 'boolean' else hint}]" if hint else asked.text
