"""Where a value goes next within its function."""

from collections import defaultdict
from collections.abc import Iterator

from stretto.skills.code.flow.control import control_flow
from stretto.skills.code.flow.data import reaching_definitions
from stretto.skills.code.flow.steps import VariableDefinition
from stretto.skills.code.syntax.shapes import dotted
from stretto.skills.code.syntax.tree import AstNode

#: What has a value: an expression, or a variable from where it is set.
Carrier = AstNode | VariableDefinition

#: The kinds of node whose value is made from only one role.
_MADE_FROM = {"choice": "options", "assign": "value", "keyword": "value", "member": "object"}


class ValueFlow:
    def __init__(self, function: AstNode) -> None:
        steps = control_flow(function)
        self.parameters = [one for one in steps[0].accesses if isinstance(one, VariableDefinition)]
        self._next: dict[Carrier, list[Carrier]] = defaultdict(list)
        for made in (one for step in steps for one in step.accesses):
            if isinstance(made, VariableDefinition):
                for value in made.values:
                    self._next[value].append(made)
        self._reaching = {use.node: found for use, found in reaching_definitions(steps).items()}
        for use, definitions in self._reaching.items():
            for made in (each for each in definitions if _overlaps(each, use)):
                self._next[made].append(use)

    def carriers(self, source: AstNode) -> list[Carrier]:
        """Where to follow a source from. A local variable is only what it was last set to."""
        if parameters := [each for each in self.parameters if each.node == source]:
            return [*parameters]
        names = [each for each in source.walk() if each.kind in ("name", "self")]
        runs = not names or any(each in self._reaching for each in names)
        return [source] if runs and all(e.partial for e in self._reaching.get(source, ())) else []

    def following(self, carrier: Carrier) -> Iterator[Carrier]:
        """A variable's uses, or what is set to an expression and the expression around it."""
        yield from self._next.get(carrier, ())
        if isinstance(carrier, AstNode) and (outer := carrier.parent):
            role = _MADE_FROM.get(outer.kind)
            if outer.kind not in ("block", "function", "class") and (
                role is None or carrier in outer.role(role)
            ):
                yield outer


def is_function(node: AstNode) -> bool:
    return node.kind in ("function", "lambda") and node.has("body")


def function_around(node: AstNode) -> AstNode:
    """The tree's root, for what is in no function."""
    while node.parent and not is_function(node := node.parent):
        pass
    return node


def call_taking(argument: AstNode) -> AstNode | None:
    parent = argument.parent
    for call in (parent, parent and parent.parent):
        if call and call.kind in ("call", "new") and argument in call.role("arguments"):
            return call
    return None


def is_returned(node: AstNode) -> bool:
    outer = node.parent
    return node.kind in ("return", "yield") or bool(
        outer and outer.kind == "lambda" and node == outer.one("body")
    )


def _overlaps(definition: VariableDefinition, use: AstNode) -> bool:
    """Whether a definition bears on a use of its variable: `a.b = 1` spares `a.c`."""
    for changed in dotted(definition.node)[1:] if definition.partial else ():
        if not (use.parent and use.parent.kind == "member"):
            break
        use = use.parent
        if [changed.text] != [each.text for each in use.role("name")]:
            return False
    return True
