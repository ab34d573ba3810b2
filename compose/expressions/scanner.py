"""Finds the expressions in a text, and the tokens in an expression."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stretto.compose.errors import ExpressionError
from stretto.compose.hints import shorten

_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\n]* )
    | (?P<string>
          (?: [bB]?[rR] | [rR][bB] ) (?: "{3}.*?"{3} | '{3}.*?'{3} | "[^"\n]*" | '[^'\n]*' )
        | [bB]? (?: "{3}(?:\\.|[^\\])*?"{3} | '{3}(?:\\.|[^\\])*?'{3}
                  | "(?:\\.|[^"\\\n])*+"    | '(?:\\.|[^'\\\n])*+' ) )
    | (?P<name> [A-Za-z_]\w* | `[^`\n]*` )
    | (?P<number> \d\w* (?:\.\d\w*)? )
    | (?P<symbol> \S )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
#: The rest of an expression that has no braces, quotes or comments, and so needs no tokens.
_SIMPLE = re.compile(r"""[^{}'"`/]*\}""")
_OPENING = re.compile(r"\$?\$\{")


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class ExpressionSource(NamedTuple):
    """What stands between `${` and its `}`."""

    text: str


def tokenize(text: str, start: int = 0) -> Iterator[Token]:
    """Split CEL finely enough to tell names and brackets from the inside of strings."""
    for match in _TOKEN.finditer(text, start):
        if match.lastgroup != "comment":
            yield Token(str(match.lastgroup), match[0], match.start())


def padded_words(tokens: Iterable[Token]) -> list[str]:
    """Their texts, and blanks so that looking a few ahead or one back needs no bounds check."""
    return [token.text for token in tokens] + [""] * 4


def split(text: str) -> list[str | ExpressionSource]:
    """Cut a text into its literal runs and its expressions."""
    parts: list[str | ExpressionSource] = []
    position = 0
    while opening := _OPENING.search(text, position):
        parts.append(text[position : opening.start()])
        if opening[0] == "$${":
            parts.append("${")
            position = opening.end()
        else:
            closing = _closing_brace(text, opening.end())
            parts.append(ExpressionSource(text[opening.end() : closing].strip()))
            position = closing + 1
    parts.append(text[position:])
    return [part for part in parts if part != ""]


def expressions_in(value: object) -> Iterator[str]:
    """Each `${...}` in a valid template's source, exactly as it is written."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from expressions_in(inner)
    elif isinstance(value, str):
        end = 0
        for opening in _OPENING.finditer(value):
            if opening[0] == "${" and opening.start() >= end:
                end = _closing_brace(value, opening.end()) + 1
                yield value[opening.start() : end]


def codes_in(source: object) -> list[str]:
    """The code of each expression in the source of a template that has some."""
    written = [one[2:-1].strip() for one in expressions_in(source)]
    return written or ([source.strip()] if isinstance(source, str) else [])  # a bare condition


def _closing_brace(text: str, start: int) -> int:
    if simple := _SIMPLE.match(text, start):
        return simple.end() - 1
    depth = 1
    for token in tokenize(text, start):
        depth += (token.text == "{") - (token.text == "}")
        if depth == 0:
            return token.start
    raise ExpressionError(
        f"`${{{shorten(text[start:])}` is never closed. Add the `}}`, or write `$${{` for a "
        "literal `${`."
    )
