"""Readings of small shapes that both the graph and the flow analyses need."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stretto.skills.code.syntax.tree import AstNode


class AssignTarget(NamedTuple):
    """A leaf of a pattern."""

    node: AstNode
    keys: tuple[str, ...] | None = ()
    """The members that lead from the whole value to this one, or None if it has no such path."""
    value: AstNode | None = None
    """A value of its own, as in `int a = 1, b = 2`."""
    written: bool = True
    """False for what the pattern only reads, such as the class in `case Point(x, y)`."""


def targets(pattern: AstNode) -> Iterator[AssignTarget]:
    """What an assignment to `pattern` sets, from left to right."""
    stack = [AssignTarget(pattern)]
    while stack:
        target = stack.pop()
        node, keys = target.node, target.keys
        match node.kind:
            case "group":
                inner = [target._replace(node=each) for each in node.role("inner")]
            case "spread":
                inner = [AssignTarget(each, None) for each in node.role("inner")]
            case "default":
                value = node.one("value")
                inner = [AssignTarget(each, keys, value) for each in node.role("target")]
            case "sequence":
                yield from (AssignTarget(each, written=False) for each in node.role("type"))
                inner = [AssignTarget(each, None) for each in node.role("items")]
            case "record":
                inner = [_entry(each, keys) for each in node.role("items")]
            case kind:
                yield target._replace(written=kind in ("name", "member", "index"))
                continue
        stack.extend(reversed(inner))


def _entry(item: AstNode, keys: tuple[str, ...] | None) -> AssignTarget:
    key = item.one("key") or item.one("target") or item
    value = item.one("value") if item.kind == "pair" else item
    return AssignTarget(value or item, None if keys is None else (*keys, key.text))


def parameter_targets(parameter: AstNode) -> list[AssignTarget]:
    """The names that a parameter binds. In some grammars a parameter is a bare pattern."""
    patterns = parameter.role("target") if parameter.kind == "parameter" else [parameter]
    return [target for pattern in patterns for target in targets(pattern)]


def parameters_of(function: AstNode) -> list[tuple[AstNode, bool]]:
    """Each pattern that takes an argument, with whether it takes all that are left."""
    listed = [each for each in function.role("parameters") if each.kind != "comment"]
    return [
        (pattern, each.kind == "spread" or each.has("variadic"))
        for each in listed
        for pattern in each.role("target") or [each]
    ]


def pairs(patterns: list[AstNode], values: list[AstNode]) -> list[tuple[AstNode, AstNode | None]]:
    """Matches the sides of `a, b = 1, 2`. Of several patterns, one value goes to the first."""
    if len(patterns) == len(values) == 1 and patterns[0].kind == values[0].kind == "sequence":
        left, right = patterns[0].role("items"), values[0].role("items")
        if len(left) == len(right) and all(each.kind != "spread" for each in left + right):
            patterns, values = left, right
    return [(each, values[at] if at < len(values) else None) for at, each in enumerate(patterns)]


def bare(node: AstNode) -> AstNode:
    """What stands inside any brackets and other wrapping."""
    while node.kind == "group" and (inner := node.one("inner")):
        node = inner
    return node


def head(node: AstNode) -> AstNode:
    """The `A` of `*A`, `A<T>` and `A[T]`."""
    while inner := node.one(_HEADS.get(node.kind, "")):
        node = inner
    return node


_HEADS = {"group": "inner", "generic": "base", "index": "object", "decorator": "inner"}


def dotted(node: AstNode) -> list[AstNode]:
    """The names in `a.b.c`, however the grammar nests them."""
    names = []
    stack = [node]
    while stack:
        node = head(stack.pop())
        if node.kind == "member":
            stack += node.role("name") + node.role("object")
        elif node.kind == "path":
            stack += reversed(node.children)
        else:
            names.append(node)
    return names


def last_name(node: AstNode) -> str:
    """The `c` of `a.b.c` and of `a.b.c(x)`."""
    node = head(node)
    node = node.one("callee") or node
    return names[-1].text if (names := dotted(node)) else ""


def name_of(node: AstNode) -> AstNode:
    """The name by which an expression refers to something: the `c` of `a.b.c()`."""
    if node.kind in ("call", "new"):
        node = head(node.one("callee") or node.one("type") or node.one("name") or node)
    while node.kind in ("member", "path"):
        inner = node.one("name") or (node.children[-1] if node.children else None)
        if inner is None:
            break
        node = inner
    return node


def is_compound(assignment: AstNode) -> bool:
    """Whether it reads its target first, as `a += 1` does."""
    operator = assignment.one("operator")
    return assignment.has("compound") or (operator is not None and operator.text != "=")


def besides(node: AstNode, taken: Iterable[AstNode]) -> list[AstNode]:
    """The parts of a node that hold none of `taken`."""
    taken = list(taken)
    return [part for part in node.parts if not any(map(part.holds, taken))]
