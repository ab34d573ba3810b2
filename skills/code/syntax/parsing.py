"""Runs tree-sitter with a bound on its work.

Some scanners are quadratic: Python's reads a whole run of comments again for each line of it.
The bound is on bytes read and not on time, so a file fares the same on every machine.
"""

import tree_sitter

#: Text up to this size is parsed at once, as even quadratic work on it is short.
_SMALL = 64_000
_PIECE = 16_000
_READINGS = 50
_ALLOWANCE = 400_000_000


class TooCostly(ValueError):
    """The parser gave up on a text."""


def run_parser(
    grammar: tree_sitter.Language, source: bytes, part: tuple[int, int] | None = None
) -> tree_sitter.Tree:
    start, end = part or (0, len(source))
    # Only offsets are read from a tree, so its rows and columns need not be right.
    only = [tree_sitter.Range((0, 0), (len(source), 0), start, end)] if part else []
    parser = tree_sitter.Parser(grammar, included_ranges=only)
    if end - start <= _SMALL:
        return parser.parse(source)
    left = _ALLOWANCE + _READINGS * len(source)

    def read(offset: int, _: tree_sitter.Point) -> bytes:
        nonlocal left
        left -= _PIECE
        return source[offset : offset + _PIECE] if left > 0 else b""

    tree = parser.parse(read)
    if left <= 0:
        raise TooCostly(
            "the parser keeps rereading this text, as it does a very long run of comment lines;"
            " shorten that run, or leave the file out"
        )
    return tree
