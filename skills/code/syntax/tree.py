"""The normalised syntax tree: tree-sitter's nodes, with kinds and roles shared by all languages.

Nodes are made as they are visited. Source can nest to any depth, so nothing here recurses.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import final

import tree_sitter

from stretto.skills.code.syntax.kinds import PARTS
from stretto.skills.code.syntax.language import OTHER, Language, language_of
from stretto.skills.code.syntax.positions import LineIndex, TextSpan
from stretto.skills.code.syntax.recovery import parse_leniently


@final
class AstNode:
    __slots__ = ("kind", "parent", "raw", "rule", "tree")

    def __init__(self, raw: tree_sitter.Node, tree: "Tree", parent: "AstNode | None") -> None:
        self.raw = raw
        self.tree = tree
        self.parent: AstNode | None = parent
        rule = tree.rules.get(raw.kind_id, OTHER)
        while rule.when is not None and not rule.when(self):
            rule = rule.otherwise or OTHER
        self.rule = rule
        #: One of `kinds.KINDS`.
        self.kind = rule.kind

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AstNode) and self.raw == other.raw

    def __hash__(self) -> int:
        return self.raw.id

    @property
    def type(self) -> str:
        """The grammar's own name for it."""
        return self.raw.type

    @property
    def start(self) -> int:
        return self.raw.start_byte

    @property
    def end(self) -> int:
        return self.raw.end_byte

    def holds(self, other: "AstNode") -> bool:
        return self.start <= other.start and other.end <= self.end

    @property
    def line(self) -> int:
        return self.tree.lines.line(self.raw.start_byte)

    @property
    def span(self) -> TextSpan:
        return self.tree.lines.span(*self.raw.byte_range)

    @property
    def text(self) -> str:
        start, end = self.raw.byte_range
        return self.tree.source[start:end].decode(errors="replace")

    @property
    def children(self) -> list["AstNode"]:
        """Without punctuation, keywords or comments."""
        tree = self.tree
        return [
            AstNode(raw, tree, self)
            for raw in (self.raw.named_children if self.parent else tree.statements)
            if not raw.is_extra or raw.is_error
        ]

    @property
    def parts(self) -> list["AstNode"]:
        """The children that hold code. A keyword argument's name, for one, does not."""
        selector = self.rule.roles.get(PARTS)
        return self.children if selector is None else selector(self)

    def role(self, name: str) -> list["AstNode"]:
        """The nodes that play a role in this one, such as an `if`'s `test`."""
        selector = self.rule.roles.get(name)
        return [] if selector is None else selector(self)

    def one(self, name: str) -> "AstNode | None":
        if field := self.rule.fields.get(name):
            raw = self.raw.child_by_field_id(field)
            return None if raw is None else AstNode(raw, self.tree, self)
        selector = self.rule.roles.get(name)
        return found[0] if selector is not None and (found := selector(self)) else None

    def has(self, name: str) -> bool:
        """Whether the table sets this flag, or the role of that name is filled."""
        return name in self.rule.flags or self.one(name) is not None

    def field(self, name: str) -> list["AstNode"]:
        """The children in one of the grammar's own fields."""
        return [self.adopt(raw) for raw in self.raw.children_by_field_name(name)]

    def adopt(self, raw: tree_sitter.Node) -> "AstNode":
        return AstNode(raw, self.tree, self)

    def walk(self) -> Iterator["AstNode"]:
        """This node and all below it, in the order of the source."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))


class Tree:
    def __init__(self, language: Language, source: bytes, path: str = "") -> None:
        self.path = path
        self.language = language
        self.source = source
        self.rules = language.rules
        self.lines = LineIndex(source)
        self._root, self.statements = parse_leniently(language, source)

    @property
    def root(self) -> AstNode:
        return AstNode(self._root, self, None)

    @cached_property
    def errors(self) -> tuple[TextSpan, ...]:
        """Text that the parser skipped, and places where it supplied a missing token."""
        found = []
        stack = [self._root]
        while stack:
            raw = stack.pop()
            if not raw.has_error:
                continue
            inner = [] if raw.is_error else [child for child in raw.children if child.has_error]
            if not inner:
                found.append(self.lines.span(*raw.byte_range))
            stack.extend(reversed(inner))
        return tuple(found)

    def at(self, start: int, end: int = 0) -> AstNode:
        """The smallest node that holds a byte, or those up to `end`."""
        node, end = self.root, max(end, start + 1)
        while inner := [each for each in node.children if each.start <= start and end <= each.end]:
            node = inner[0]
        return node


def parse(path: str, source: bytes) -> Tree | None:
    """The tree of UTF-8 source, or None if the file is in no known language.

    Raises `TooCostly` for the rare text on which a grammar would spend minutes.
    """
    language = language_of(path, source)
    return None if language is None else Tree(language, source, path)
