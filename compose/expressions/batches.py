"""Runs `map` and `filter` over a list a batch at a time.

The CEL library copies its whole result at every turn, and frees nothing until the evaluation
ends: 10,000 elements take seconds and 1.6 GB. So each such call is cut out of its expression and
evaluated apart, on short slices. Calls that nest stay in, where one budget bounds all their turns.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cel_expr_python import cel  # type: ignore[import-untyped]

from stretto.compose.bounds import MAX_TURNS
from stretto.compose.chunks import chunked
from stretto.compose.expressions.environment import (
    BATCHED,
    BATCHED_SIGNATURES,
    evaluate,
)
from stretto.compose.expressions.lenient import keys
from stretto.compose.expressions.references import COMPREHENSIONS, References
from stretto.compose.expressions.scanner import Token, tokenize

_SIZE = 128
_SLICE = "__slice"
#: Code that makes a value which JSON lacks. That would not survive being passed between batches.
_NOT_JSON = re.compile(
    r"""timestamp|duration|type|uint|bytes|\d\w*[uU]|[rR]?[bB][rR]?['"].*""", re.S
)


class Batched:
    """A compiled expression, with the same results as the library's own."""

    def __init__(self, source: str, environment: Any) -> None:
        self._parts: list[tuple[Any, frozenset[str]]] = []
        # Unchecked, because the checker refuses `1 < 1.5` and variables named like types.
        self._whole = environment.compile(source, disable_check=True)
        tokens = list(tokenize(source)) if "(" in source else []
        spans = list(_spans(tokens))
        if not spans or not _passes_only_json(tokens, spans):
            return
        for first, last in reversed(spans):
            start, end = tokens[first].start, tokens[last].end
            part = environment.compile(f"{_SLICE}.{source[start:end]}", disable_check=True)
            source = f"{source[:start]}{BATCHED}({len(self._parts)}){source[end:]}"
            self._parts.append((part, References.of_tokens(tokens[first - 1 : last + 1]).names))
        self._whole = environment.compile(source, disable_check=True)

    def __call__(self, data: Mapping[str, Any]) -> Any:
        """Raises ValueError or RuntimeError, in the library's words."""
        if not self._parts:
            return evaluate(self._whole, data)

        def run(items: list[Any] | dict[Any, Any], number: int) -> list[Any]:
            if len(items) > MAX_TURNS:
                raise ValueError("Iteration budget exceeded")
            elements = keys(items) if isinstance(items, dict) else items
            part, names = self._parts[number]
            used = {name: data[name] for name in names if name in data}
            slices = chunked(elements, _SIZE)
            return [result for each in slices for result in evaluate(part, {**used, _SLICE: each})]

        methods = [cel.Function(BATCHED, types, True, run) for types in BATCHED_SIGNATURES]
        return evaluate(self._whole, data, methods)


def _spans(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The first and last token of each `map(…)` or `filter(…)` that is not nested."""
    words = [token.text for token in tokens]
    depth = outer_depth = first = found = 0
    for at, word in enumerate(words):
        if word == "(":
            if at > 1 and words[at - 2] == "." and words[at - 1] in COMPREHENSIONS:
                if not found:
                    first, outer_depth = at - 1, depth
                found += 1
            depth += 1
        elif word == ")":
            depth -= 1
            if found and depth == outer_depth:
                if found == 1 and words[first] in ("map", "filter"):
                    yield first, at
                found = 0


def _passes_only_json(tokens: Sequence[Token], spans: Sequence[tuple[int, int]]) -> bool:
    # What a filter computes never leaves it, and after a dot these words are only keys.
    tests = {at for i, j in spans if tokens[i].text == "filter" for at in range(i, j)}
    return not any(
        _NOT_JSON.fullmatch(token.text) and tokens[at - 1].text != "."
        for at, token in enumerate(tokens)
        if at not in tests
    )
