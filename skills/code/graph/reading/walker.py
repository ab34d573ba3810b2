"""The walk over a tree, which is the same for every language."""

from collections.abc import Callable

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.reading import bindings, definitions, exports, protocols
from stretto.skills.code.graph.reading.outline import FileOutline, PendingReference, fixed
from stretto.skills.code.graph.reading.scopes import (
    Binding,
    LexicalScope,
    PendingDeclaration,
    Visit,
    visits,
)
from stretto.skills.code.graph.records import Import
from stretto.skills.code.syntax.shapes import besides, head
from stretto.skills.code.syntax.tree import AstNode

#: Uses that hold for every name in an expression, not only for the whole.
_SPREADING = frozenset({"type-of", "returns"})
_SCOPED = frozenset({"block", "if", "loop", "try", "switch", "case", "catch", "record"})


def walk(file: FileOutline) -> None:
    """Fills an outline from its tree."""
    scoped = _SCOPED if "block scope" in file.traits else ()
    stack = visits(reversed(file.tree.root.parts), file.module)
    while stack:
        node, scope, use, source = stack.pop()
        kind = node.kind
        if kind == "name" or kind == "path":
            file.uses.append(PendingReference(node, scope, use, source or scope.symbol))
            continue
        if kind in scoped:
            scope = scope.inner("block")
        if kind in _EXPRESSIONS:
            todo = _EXPRESSIONS[kind](file, Visit(node, scope, use, source))
        elif kind in _STATEMENTS:
            todo = _STATEMENTS[kind](file, node, scope)
        else:
            todo = visits(node.parts, scope, use if use in _SPREADING else "reads", source)
        stack += reversed(todo)


def _member(file: FileOutline, visit: Visit) -> list[Visit]:
    node, scope, use, source = visit
    file.uses.append(PendingReference(node, scope, use, source or scope.symbol))
    return [] if use == "updates" else visits(node.role("object"), scope, "reads", source)


def _index(file: FileOutline, visit: Visit) -> list[Visit]:
    node, scope, use, source = visit
    if use not in _SPREADING:
        for indexed in node.role("object"):
            protocols.implied(file, indexed, scope, _INDEXERS.get(use, "__getitem__"))
    parts = [] if use == "updates" else node.parts
    return visits(parts, scope, use if use in _SPREADING else "reads", source)


_INDEXERS = {"writes": "__setitem__", "updates": "__setitem__"}


def _call(file: FileOutline, visit: Visit) -> list[Visit]:
    node, scope, _, source = visit
    if (module := exports.required(file, node)) is not None:
        file.mark_import(node.parent if node.parent and node.parent.kind == "declare" else node)
        file.imports.append(Import(module, "", "", node.line))
        file.refer(node, "imports", file.path, fixed(scope, trails.module("js", module, file.path)))
        return []
    file.uses.append(PendingReference(node, scope, "invokes", source or scope.symbol))
    callee = node.one("callee") or node.one("type")
    if callee is None:
        inner = node.role("object")
    elif callee.kind in ("member", "name", "path"):
        inner = callee.role("object")
    elif callee.kind == "generic":
        inner = head(callee).role("object") + callee.role("arguments")
    else:
        inner = [callee]
    arguments = node.role("arguments")
    if callee is not None:
        protocols.builtin(file, callee, arguments, scope)
    todo = visits(inner + arguments, scope, "reads", source)
    if node.kind == "new" and callee is not None:
        todo += _new(file, node, callee, scope)
    return todo


def _new(file: FileOutline, node: AstNode, type: AstNode, scope: LexicalScope) -> list[Visit]:
    """The fields that a struct literal sets, and the members of an anonymous class."""
    for argument in node.role("arguments"):
        if argument.kind == "keyword" and (field := argument.one("name")):
            file.refer(field, "writes", scope.symbol, Binding(scope, node, (f".{field.text}",)))
    body = node.one("body")
    if body is None:
        return []
    name = f"<{head(type).text}>"
    symbol = file.symbol(scope, "class", name, type, node, body=body)
    entry = PendingDeclaration(f"own:{symbol.id}", symbol.id, "class")
    file.entries.append(entry)
    inner = definitions.members(scope, entry, name)
    return definitions.inherit(file, [head(type)], "inherits", inner) + visits(body.parts, inner)


def _operation(file: FileOutline, visit: Visit) -> list[Visit]:
    node, scope, use, source = visit
    operands = node.parts
    if use in _SPREADING:
        return visits(operands, scope, use, source)
    protocols.operation(file, node, operands, scope)
    return visits(operands, scope, "reads", source)


def _keyword(file: FileOutline, visit: Visit) -> list[Visit]:
    node, scope, _, source = visit
    return visits(besides(node, node.role("name")), scope, "reads", source)


def _string(file: FileOutline, visit: Visit) -> list[Visit]:
    node, scope, use, source = visit
    if use in _SPREADING and "docstrings" in file.traits:  # A type in quotes.
        file.refer(node, use, source, Binding(scope, steps=(trails.CLASS,), type=node))
    return visits(node.parts, scope, "reads", source)


def _import(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    holder = scope.nearest("namespace")
    file.mark_import(node)
    for taken in file.system.imports(node, file.path, holder.key):
        if taken.module:
            file.imports.append(Import(taken.module, taken.name, taken.alias, taken.node.line))
            loaded = taken.modules + (taken.values if taken.name or not taken.modules else ())
            file.refer(taken.node, "imports", file.path, fixed(scope, *loaded))
        value = Binding(scope, trails=taken.values, imported=True)
        if taken.name == "*":
            holder.wildcards += taken.values
            if file.system.reexports and holder.entry is not None:
                holder.entry.bases.append(value)
        elif taken.exported:
            exports.by_name(file, taken, scope)
        elif taken.alias and scope.key and file.system.reexports and taken.exported is None:
            file.declare(scope, taken.alias, "", "import").values.append(value)
        elif taken.alias:
            scope.bind(taken.alias, value)
    return []


def _wrapper(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    inner = node.role("inner")
    if inner and node.has("default"):
        return exports.default(file, inner[0], node, scope)
    return visits(inner, scope)


def _typed(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    """A statement that may name a value of some type: `catch (E e)`, `x instanceof T t`."""
    patterns = node.role("target") + node.role("pattern")
    todo = []
    for pattern in patterns:
        binding = Binding(scope, type=node.one("type"), site=pattern)
        todo += bindings.bind(file, pattern, binding, scope)
    if not patterns:
        return visits(node.parts, scope)
    roles = ("init", "type", "inner", "subject", "guard", "cases", "body")
    return todo + visits([each for role in roles for each in node.role(role)], scope)


def _result(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    function = scope.nearest("function")
    if function.kind == "function" and function.entry is not None:
        values = function.entry.values
        if not (values and values[0].type):
            values += [Binding(scope, value) for value in node.role("value")]
    return visits(node.parts, scope)


_EXPRESSIONS: dict[str, Callable[[FileOutline, Visit], list[Visit]]] = {
    "member": _member,
    "index": _index,
    "call": _call,
    "new": _call,
    "operation": _operation,
    "choice": _operation,
    "keyword": _keyword,
    "string": _string,
}
_STATEMENTS: dict[str, Callable[[FileOutline, AstNode, LexicalScope], list[Visit]]] = {
    "function": definitions.function,
    "lambda": definitions.anonymous,
    "class": definitions.class_,
    "namespace": definitions.namespace,
    "extension": definitions.extension,
    "wrapper": _wrapper,
    "import": _import,
    "assign": bindings.assignment,
    "declare": bindings.assignment,
    "foreach": bindings.foreach,
    "enter": bindings.enter,
    "outer": bindings.outer,
    "comprehension": lambda _, node, scope: visits(node.parts, scope.inner("block")),
    "return": _result,
    **dict.fromkeys(("catch", "case", "switch", "cast"), _typed),
    # A decorator is read with what it decorates.
    **dict.fromkeys(("comment", "package", "decorator"), lambda *_: []),
}
