"""Looks up `size(xs)`, `xs[index]` and `order.total` in Python, before the CEL library sees them.

The library converts every value that it is given, whole, at each evaluation. So asking the size of
a list in each of its items would otherwise cost the square of its length.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from stretto.compose.expressions.references import free_names
from stretto.compose.expressions.scanner import Token, padded_words


class PathAccess(NamedTuple):
    name: str
    #: Each a key, an index, or the access that gives one of those.
    keys: "tuple[str | int | PathAccess, ...]"
    sized: bool = False

    def __call__(self, bindings: Mapping[str, Any]) -> Any:
        """Raises `LookupError` wherever the library might answer otherwise, or has an error."""
        value = bindings[self.name]
        for written in self.keys:
            key = written(bindings) if isinstance(written, PathAccess) else written
            if type(value) is list:
                fits = type(key) is int and key >= 0
            else:  # Text that begins as a number may stand for a key that is one.
                fits = type(value) is dict and type(key) is str and key[:1] not in "-0123456789"
            if not fits:
                raise LookupError
            value = value[key]
        if self.sized and type(value) not in (list, dict, str):
            raise LookupError
        return len(value) if self.sized else value


def narrowed(code: str, tokens: Sequence[Token]) -> tuple[str, dict[str, PathAccess]]:
    """The code with a name in place of each access, and what those names stand for."""
    words = padded_words(tokens)
    free = set(free_names(tokens, words))

    def read(at: int) -> tuple[PathAccess, int]:
        keys: list[str | int | PathAccess] = []
        end = at + 1
        while True:
            sign, word, following = words[end : end + 3]
            if sign == "." and word.isidentifier() and following != "(":
                keys, end = [*keys, word], end + 2
            elif sign == "[" and word.isdecimal() and following == "]":
                keys, end = [*keys, int(word)], end + 3
            elif sign == "[" and end + 1 in free and words[(inner := read(end + 1))[1]] == "]":
                keys, end = [*keys, inner[0]], inner[1] + 1
            else:
                return PathAccess(words[at], tuple(keys)), end

    pieces: list[str] = []
    accesses: dict[str, PathAccess] = {}
    end = copied = 0
    for at in sorted(free):
        if at < end or words[at - 2 : at] == ["has", "("]:
            continue
        (access, end), first = read(at), at
        if words[end : end + 4] == [".", "size", "(", ")"]:
            access, end = access._replace(sized=True), end + 4
        elif words[at - 2 : at] == ["size", "("] and words[at - 3] != "." and words[end] == ")":
            access, first, end = access._replace(sized=True), at - 2, end + 1
        if access.keys or access.sized:
            accesses[name := f"__access{len(accesses)}"] = access
            pieces += [code[copied : tokens[first].start], name]
            copied = tokens[end - 1].end
    return "".join([*pieces, code[copied:]]), accesses
