"""Reads a function's parameters."""

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.python import FIXTURE
from stretto.skills.code.graph.reading.outline import FileOutline, fixed
from stretto.skills.code.graph.reading.scopes import Binding, LexicalScope, Visit, visits
from stretto.skills.code.syntax.shapes import parameter_targets
from stretto.skills.code.syntax.tree import AstNode

_ANY_NUMBER = 255


def listed(function: AstNode) -> list[AstNode]:
    return [each for each in function.role("parameters") if each.kind != "comment"]


def read(file: FileOutline, function: AstNode, scope: LexicalScope, marks: set[str]) -> list[Visit]:
    """Binds the parameters in `scope`. `marks` are the names of the function's decorators."""
    outer = scope.parent or scope
    parameters = listed(function)
    if scope.entry is not None and "overloads" in file.traits:
        needed = sum(not (each.has("value") or each.has("variadic")) for each in parameters)
        endless = any(each.has("variadic") for each in parameters)
        scope.entry.arity = needed, _ANY_NUMBER if endless else len(parameters)
    for receiver in function.role("receiver"):
        for target in parameter_targets(receiver):
            scope.bind(target.node.text, Binding(outer, type=receiver.one("type")))
    if parameters and _bind_instance(file, parameters[0], scope, marks):
        parameters = parameters[1:]
    return [visit for each in parameters for visit in _read_one(file, each, scope, marks)]


def _bind_instance(file: FileOutline, first: AstNode, scope: LexicalScope, marks: set[str]) -> bool:
    """Takes the first parameter as `self` or `cls`, if that is what it is."""
    itself = scope.parent.itself if scope.parent and scope.entry else None
    if "explicit self" not in file.traits or itself is None:
        return False
    name = scope.prefix.split(".")[-2]
    if any(file.language.means(mark, "static") for mark in marks) or first.kind == "spread":
        return False
    of_class = any(file.language.means(word, "class method") for word in (name, *marks))
    for target in parameter_targets(first):
        scope.receiver = target.node.text
        scope.bind(scope.receiver, itself if of_class else itself.then(trails.INSTANCE))
    return True


def _read_one(
    file: FileOutline, parameter: AstNode, scope: LexicalScope, marks: set[str]
) -> list[Visit]:
    outer, source = scope.parent or scope, ""
    type, todo = parameter.one("type"), visits(parameter.role("value"), scope.parent or scope)
    for target in parameter_targets(parameter):
        todo += visits([target.value] if target.value else (), outer)
        if target.node.kind != "name":
            continue
        name = target.node.text
        binding = Binding(outer, steps=tuple(f".{key}" for key in target.keys or ()), type=type)
        if target.keys is None or (parameter.has("variadic") and "overloads" not in file.traits):
            binding = Binding(outer)
        if type is None and _takes_fixtures(file, scope, marks):
            fixture = trails.module("py", FIXTURE + name, file.path)
            file.refer(target.node, "reads", scope.symbol, fixed(scope, fixture))
            binding = fixed(scope, (*fixture, trails.CALL))
        scope.bind(name, binding)
        if parameter.has("field") and outer.kind == "class":
            source = file.symbol(outer, "field", name, target.node, parameter, type=type).id
            file.declare(outer, name, source, "field").values.append(binding)
        elif scope.entry is not None:
            source = file.symbol(scope, "parameter", name, target.node, parameter, type=type).id
    return todo + visits(parameter.role("type"), outer, "type-of" if source else "reads", source)


def _takes_fixtures(file: FileOutline, scope: LexicalScope, marks: set[str]) -> bool:
    if "fixtures" not in file.traits or scope.entry is None:
        return False
    return "fixture" in marks or scope.prefix.split(".")[-2].startswith("test")
