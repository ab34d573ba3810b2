"""Turns the YAML parser's errors into problems that name the likely slip."""

import re

from ruamel.yaml.error import YAMLError
from ruamel.yaml.reader import ReaderError

from stretto.compose.errors import Problem

_ODD_SPACE = re.compile(r"^[ -]*(\w+:)?[\u00a0\u202f\u3000]", re.MULTILINE)
#: What the offending line may show, most telling first, and the fix for each.
_SLIPS = [
    (r"^ *\t|[:-]\t|\t$", "Replace the tabs with spaces."),
    (r"""(^\s*\w+:|[\[{,:])\s*[^"'\s]*\$\{""", 'Put quotes around text with `${…}`, as in "${x}".'),
    (r""":\s+[^"'\s\[{].*:(\s|$)""", "Put quotes around a value that holds `: `."),
    (r""":\s+(["']).*\1\s*[^\s,\]}#]""", "Put quotes of the other kind around the whole value."),
]


def explain(error: YAMLError, text: str, file: str) -> Problem:
    if isinstance(error, ReaderError):
        cause = f"YAML does not allow the character U+{error.character:04X}."
        fix = "Remove it, or write it as an escape inside double quotes."
        return Problem(cause, fix, file, text.count("\n", 0, error.position) + 1)
    lines = text.split("\n")
    cause = str(getattr(error, "problem", None) or error)
    mark, opening = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    if opening and (mark is None or mark.index >= len(text) or "could not find" in cause):
        mark = opening  # What was left open is at fault, not the place where that came to light.
    index = min(mark.line, len(lines) - 1) if mark else 0
    # To YAML an odd space is a letter, so the parser stumbles only on a later line.
    if odd := _ODD_SPACE.search("\n".join(lines[: index + 1])):
        cause = f"YAML does not take U+{ord(odd[0][-1]):04X} for a space."
        line = text.count("\n", 0, odd.start()) + 1
        return Problem(cause, "Replace it with a plain space.", file, line)
    fix = next(
        (fix for pattern, fix in _SLIPS if re.search(pattern, lines[index][:500])),
        "Check the indentation, quotes and brackets here and just above.",
    )
    return Problem(f"This is not valid YAML: {cause}.", fix, file, index + 1)
