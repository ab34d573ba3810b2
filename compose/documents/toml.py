"""Reads a TOML file."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from stretto.compose.documents.wrapping import log_warnings, parse_wrapped
from stretto.compose.errors import Problem
from stretto.compose.text import UnreadableFile, read_text

#: How a line of TOML begins, even one with a slip in it, and one of a title does not.
_CONTENT = re.compile(r"\s*([#\[]|.*=|[a-z_]+[\s:])")
#: The spaces and quotes that come with text copied from a web page or a word processor.
_LOOKALIKE = re.compile("[\u00a0\u202f\u3000\u2018\u2019\u201c\u201d]")
#: The search for an entry takes quadratic time.
_SEARCHED_LINES = 1000


@dataclass(frozen=True, slots=True)
class Toml:
    data: dict[str, Any] = field(default_factory=dict)
    text: str = ""

    def line(self, where: Sequence[str | int]) -> int | None:
        """Where the entry at `where` begins, or the nearest one around it.

        tomllib keeps no lines, so this looks for the shortest beginning of the text that has it.
        """
        wanted, lines = _depth(self.data, where), self.text.split("\n")
        entry = 1
        for end in range(1, min(len(lines), _SEARCHED_LINES) + 1):
            with suppress(tomllib.TOMLDecodeError):  # The beginning ends inside a value.
                if _depth(tomllib.loads("\n".join(lines[:end])), where) == wanted:
                    return entry
                entry = end + 1
        return None


def _depth(value: Any, where: Sequence[str | int]) -> int:
    """How many keys of `where` lead somewhere."""
    for depth, key in enumerate(where):
        try:
            value = value[key]
        except (LookupError, TypeError):
            return depth
    return len(where)


def read_toml(path: Path) -> Toml:
    """Logs its warnings, and raises `UnreadableFile`."""
    parse = partial(_parse, file=str(path))
    toml, warnings = parse_wrapped(
        read_text(path), str(path), parse, content=_CONTENT, fits=lambda found: found.data
    )
    log_warnings(warnings)
    return toml


def _parse(text: str, file: str) -> Toml:
    try:
        return Toml(tomllib.loads(text), text)
    except tomllib.TOMLDecodeError as error:
        # Before Python 3.14, the line is only in the message, and not even there at the text's end.
        found = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        odd = _LOOKALIKE.search(text.split("\n")[line - 1])
        fix = f"This line has U+{ord(odd[0]):04X}. Type plain spaces and quotes." if odd else ""
        cause = f"This is not valid TOML: {error}."
        raise UnreadableFile(Problem(cause, fix, file, line)) from None
