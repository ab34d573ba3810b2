"""The small parts that messages are made of."""

import json
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

_SHOWN = 60


def nearest(name: str, known: Iterable[str]) -> str:
    """Suggest the known name that `name` may be a slip for, or return ""."""
    by_folded = {fold(other): other for other in sorted(known) if other != name}
    matches = get_close_matches(fold(name[:_SHOWN]), by_folded, n=1)
    return f"Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def fold(text: str) -> str:
    """For comparing texts without regard to case or to the forms of a character."""
    return unicodedata.normalize("NFKC", text).casefold()


def choices(name: str, known: Iterable[str], label: str) -> str:
    """Suggest the nearest name, or else list the first few after `label`."""
    names = sorted(known)
    if not names:
        return f"{label}: none."
    return nearest(name, names) or f"{label}: {', '.join(names[:20])}{', …' if names[20:] else '.'}"


def shorten(text: str, width: int = _SHOWN) -> str:
    """Cut text down to one short line."""
    line = " ".join(text[: width * 4].split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def describe(value: object) -> str:
    """Name a value as the author of a workflow knows it."""
    match value:
        case dict():
            return "a mapping"
        case list():
            return "a list"
        case str():  # A short one is shown exactly, since its spaces may be what is wrong.
            return f"the text {value if len(value) <= _SHOWN else shorten(value)!r}"
        case None | bool() | int() | float():
            return json.dumps(value)
    return f"a value of type {type(value).__name__}"
