"""Reads what a grammar rejects: valid code that it has not caught up with, and bad syntax."""

import re
from functools import cache
from itertools import pairwise

from tree_sitter import Node, Query, QueryCursor

from stretto.skills.code.syntax.language import Language
from stretto.skills.code.syntax.parsing import run_parser


def parse_leniently(language: Language, source: bytes) -> tuple[Node, list[Node]]:
    """The root and the top-level statements. Their positions are those of `source`."""
    root = run_parser(language.grammar, source).root_node
    if not (root.has_error and language.statement):
        return root, root.named_children
    text, code = bytearray(source), bytearray(source)
    comments = QueryCursor(_comments(language)).captures(root).get("comment", ())
    for start, end in (each.byte_range for each in comments):
        code[start:end] = b" " * (end - start)
    for pattern, filler in language.respellings:
        for start, end in (match.span(1) for match in re.finditer(pattern, code)):
            text[start:end] = filler.ljust(end - start, filler[-1:])
    source = bytes(text)
    root = run_parser(language.grammar, source).root_node
    if not root.has_error:
        return root, root.named_children
    # An error can swallow the statements that follow it, so each is now parsed alone.
    cuts = [0]
    for match in re.finditer(language.statement, code):
        around = root.first_child_for_byte(match.end())
        if around is None or around.has_error or around.start_byte == match.end():
            cuts.append(match.start() + 1)
    pieces = (run_parser(language.grammar, source, each) for each in pairwise([*cuts, len(source)]))
    return root, [statement for piece in pieces for statement in piece.root_node.named_children]


@cache
def _comments(language: Language) -> Query:
    return Query(language.grammar, "(comment) @comment")
