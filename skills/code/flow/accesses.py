"""Finds the variables that a step reads and sets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from stretto.skills.code.flow.steps import Access, VariableDefinition, VariableUse
from stretto.skills.code.syntax.language import Language
from stretto.skills.code.syntax.shapes import (
    bare,
    besides,
    is_compound,
    pairs,
    parameter_targets,
    targets,
)
from stretto.skills.code.syntax.tree import AstNode

#: Methods that store their arguments in their object.
_STORING = frozenset(
    {"add", "addAll", "append", "extend", "insert", "push", "put", "set", "unshift", "update"}
    | {"setdefault", "write", "Add", "Set", "Write", "WriteString"}
)
_NESTED = frozenset({"function", "lambda", "class", "comprehension"})


class _Set(NamedTuple):
    """A name, member or element to set, whose value has been read."""

    pattern: AstNode
    values: Sequence[AstNode]
    declares: bool


class Variables:
    """The variables in scope at one point, as a function's statements are read in order."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._scoped = "block scope" in language.traits
        self._visible: dict[str, list[tuple[int, str]]] = {}
        self._scopes: list[list[str]] = [[]]
        self._count = Counter[str]()

    @contextmanager
    def scope(self) -> Iterator[None]:
        self._scopes.append([])
        yield
        for name in self._scopes.pop():
            self._visible[name].pop()

    def _variable(self, name: str, *, declares: bool = False) -> str:
        stack, depth = self._visible.setdefault(name, []), len(self._scopes)
        if declares and self._scoped and not (stack and stack[-1][0] == depth):
            self._count[name] += 1
            stack.append((depth, f"{name}#{self._count[name]}" if self._count[name] > 1 else name))
            self._scopes[-1].append(name)
        elif not stack:
            self._count[name] = self._count[name] or 1  # The name now belongs to an outer variable.
        return stack[-1][1] if stack else name

    def bind(
        self, patterns: Iterable[AstNode], values: Sequence[AstNode], declares: bool = True
    ) -> tuple[Access, ...]:
        """Gives some patterns a value that has been evaluated already."""
        return self.read([item for each in patterns for item in _unpack(each, values, declares)])

    def read(self, todo: Sequence[AstNode | _Set]) -> tuple[Access, ...]:
        stack = [(item, True) for item in reversed(todo)]
        found: list[Access] = []
        while stack:
            item, certain = stack.pop()
            if isinstance(item, _Set):
                if definition := self._set(item, certain):
                    found.append(definition)
            elif item.kind in ("name", "self"):
                found.append(VariableUse(self._variable(item.text), item))
            elif item.kind in _NESTED:
                found += self._nested(item)
            else:
                if stored := self._stored(item):
                    found.append(stored)
                stack += reversed(list(_order(item, certain)))
        return tuple(found)

    def _set(self, leaf: _Set, certain: bool) -> VariableDefinition | None:
        node, values = leaf.pattern, tuple(leaf.values)
        if node.kind != "name":
            return self._change(node, values)
        if self._language.means(node.text, "blank"):
            return None
        variable = self._variable(node.text, declares=leaf.declares)
        return VariableDefinition(variable, node, values, certain)

    def _stored(self, call: AstNode) -> VariableDefinition | None:
        method = call.one("callee") or call
        name, holder = method.one("name"), method.one("object")
        if call.kind != "call" or not (name and holder) or name.text not in _STORING:
            return None
        return self._change(holder, tuple(call.role("arguments")))

    def _change(self, part: AstNode, values: tuple[AstNode, ...]) -> VariableDefinition | None:
        root = _root_of(part)
        return root and VariableDefinition(self._variable(root.text), part, values, partial=True)

    def _nested(self, node: AstNode) -> list[Access]:
        """What has a scope of its own reads the outer variables that it names, where it stands."""
        found: list[Access] = []
        stack = [(node, frozenset[str]())]
        while stack:
            inner, hidden = stack.pop()
            if inner.kind in _NESTED:
                hidden |= _own_names(inner)
            if inner.kind in ("name", "self") and inner.text not in hidden:
                found.append(VariableUse(self._variable(inner.text), inner))
            stack += [(each, hidden) for each in reversed(_evaluated(inner))]
            if node.kind == "comprehension" and inner.kind == "foreach":
                # The `x` after `in` in `[x for x in x]` is the outer one.
                first = inner.parent == node and inner == node.parts[0]
                stack += [(each, frozenset()) for each in inner.role("value") if first]
        return found


def _unpack(
    pattern: AstNode, values: Sequence[AstNode], declares: bool
) -> Iterator[AstNode | _Set]:
    for target in targets(pattern):
        own = [target.value] if target.value else []
        yield from own
        if target.node.kind != "name" or not target.written:
            yield target.node
        if target.written:
            yield _Set(target.node, [*values, *own], declares)


def _order(node: AstNode, certain: bool) -> Iterator[tuple[AstNode | _Set, bool]]:
    """What a node does, in order, each with whether it is sure to happen."""
    if node.kind in ("assign", "declare", "enter"):
        patterns, values = node.role("target"), node.role("value")
        compound = node.kind == "assign" and is_compound(node)
        yield from ((each, certain) for each in (patterns if compound else []) + values)
        if node.kind == "assign" and not values and not compound:
            return  # Python's `x: int`.
        declares = node.kind == "declare" and not node.has("hoisted")
        for pattern, value in pairs(patterns, values):
            made_of = ([value] if value else values) + ([pattern] if compound else [])
            yield from ((each, certain) for each in _unpack(pattern, made_of, declares))
    elif node.kind == "cast" and (named := node.one("target")):
        yield from ((each, certain) for each in node.role("inner"))
        yield _Set(named, node.role("inner"), True), certain
    elif node.kind == "choice" and (node.has("lazy") or node.has("test")):
        first, *others = node.role("test") + node.role("options")
        yield first, certain
        yield from ((each, False) for each in others)
    else:
        yield from ((each, certain and node.kind != "switch") for each in _evaluated(node))


def _evaluated(node: AstNode) -> list[AstNode]:
    """A node's parts, without the names of members, keywords and definitions."""
    if node.kind in ("outer", "break", "continue", "goto"):
        return []
    return node.children[:1] if node.kind == "path" else besides(node, node.role("name"))


def _own_names(scope: AstNode) -> set[str]:
    """The names that a nested function or comprehension binds for itself."""
    declaring = {"declare", "foreach", "catch"}
    if "assignment declares" in scope.tree.language.traits:
        declaring |= {"assign", "enter"}
    bound = [target for each in scope.role("parameters") for target in parameter_targets(each)]
    shared = set[str]()
    stack = scope.parts
    while stack:
        node = stack.pop()
        if node.kind in declaring:
            bound += [target for each in node.role("target") for target in targets(each)]
        shared.update(each.text for each in node.role("names"))
        stack += () if node.kind in _NESTED else node.parts
    return {each.node.text for each in bound if each.node.kind == "name"} - shared


def _root_of(node: AstNode) -> AstNode | None:
    """The `a` of `a.b[0].c`."""
    node = bare(node)
    while node.kind in ("member", "index") and (inner := node.one("object")):
        node = bare(inner)
    return node if node.kind in ("name", "self") else None
