"""Reads functions, classes and namespaces. Each reader returns what is left to visit."""

from typing import cast

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.python import FIXTURE
from stretto.skills.code.graph.reading import parameters, protocols
from stretto.skills.code.graph.reading.outline import FileOutline, fixed
from stretto.skills.code.graph.reading.scopes import (
    Binding,
    LexicalScope,
    PendingDeclaration,
    Visit,
    visits,
)
from stretto.skills.code.graph.records import SymbolKind
from stretto.skills.code.syntax.shapes import bare, besides, dotted, head, last_name
from stretto.skills.code.syntax.tree import AstNode


def function(
    file: FileOutline,
    node: AstNode,
    scope: LexicalScope,
    names: list[AstNode] | None = None,
    at: AstNode | None = None,
) -> list[Visit]:
    """A function. An unnamed one can get `names` from the statement `at` that holds it."""
    names = names or [name for each in node.role("name") for name in dotted(each)]
    if not names:
        return anonymous(file, node, scope)
    owners = names[:-1] or node.role("owner")
    holder = owned(file, owners, scope) if owners else scope
    name, around = names[-1].text.lstrip(), file.setting(at or node)
    marks = {last_name(each) for each in around.decorators}
    kind = _function_kind(file, node, holder, name, marks)
    body, returned = node.one("body"), node.one("type")
    symbol = file.symbol(
        holder, kind, name, names[-1], at or node, around, body=body, type=returned
    )

    if node.has("setter") or _marked(file, marks, "setter"):
        name += trails.SETTER
    elif kind == "constructor" and name not in file.system.constructors:
        name = trails.CONSTRUCTOR
    declared: str = "cached" if _marked(file, marks, "cached") else kind
    if node.has("stub") or _marked(file, marks, "stub"):
        declared = "stub"
    entry = file.declare(holder, name, symbol.id, declared, private=node.has("private"))
    holder.names[name][-1].site = at or node
    inner = LexicalScope(
        "function", holder, symbol.id, f"{holder.prefix}{symbol.name}.", entry=entry
    )
    if returned is not None:
        entry.values.append(Binding(inner, type=returned))
    elif body is not None and body.kind != "block":
        entry.values.append(Binding(inner, body))
    if around.decorators and "protocols" in file.traits:
        entry.bases.append(Binding(scope, head(around.decorators[0]), (trails.CALL,)))
    if "fixture" in marks and "fixtures" in file.traits:
        file.list_under(f"py~{FIXTURE}{name}", entry, holder)

    todo = decorate(file, around.decorators, scope, symbol.id)
    todo += parameters.read(file, node, inner, marks)
    todo += visits(node.role("type"), holder, "returns", symbol.id)
    if holder.itself is not None and kind in ("method", "property"):
        count = len(parameters.listed(node))
        step = f":{name} {count}" if "overloads" in file.traits else f":{name}"
        file.refer(names[-1], "overrides", symbol.id, holder.itself.then(trails.SUPER, step))
        if "structural interfaces" in file.traits and body is not None:
            file.refer(names[-1], "satisfies", symbol.id, holder.itself.then(step))
    return todo + visits(_code(node), inner)


def _code(function: AstNode) -> list[AstNode]:
    """A function's body. Its outermost block shares the scope of the parameters."""
    body = function.one("body")
    return [] if body is None else body.parts if body.kind == "block" else [body]


def _function_kind(
    file: FileOutline, node: AstNode, holder: LexicalScope, name: str, marks: set[str]
) -> SymbolKind:
    if node.rule.symbol:
        return "macro" if node.rule.symbol == "macro" else "constructor"
    if holder.kind != "class":
        return "method" if holder.kind == "namespace" and not file.system.family else "function"
    if file.language.means(name, "constructor") or (
        "constructors by name" in file.traits and f".{holder.prefix}".endswith(f".{name}.")
    ):
        return "constructor"
    accessor = node.has("getter") or node.has("setter")
    return "property" if accessor or _marked(file, marks, "getter", "setter") else "method"


def _marked(file: FileOutline, marks: set[str], *meanings: str) -> bool:
    return any(file.language.means(mark, meaning) for mark in marks for meaning in meanings)


def anonymous(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    """A function with no name. Its code counts as that of the symbol around it."""
    inner = scope.inner("function")
    rest = besides(node, node.role("parameters") + node.role("name"))
    return parameters.read(file, node, inner, set()) + visits(rest, inner)


def owned(file: FileOutline, owners: list[AstNode], scope: LexicalScope) -> LexicalScope:
    """The scope for members that are written outside their type."""
    owners = [each for each in owners if each.text != "prototype"] or owners
    name = last_name(owners[-1])
    entry = scope.entry_of(name) if len(dotted(owners[-1])) == 1 else None
    prefix = f"{scope.prefix}{name}."
    if entry is not None and entry.kind == "namespace":
        return LexicalScope("namespace", scope, entry.symbol, prefix, entry.key, entry)
    if entry is not None:
        key, itself = entry.key, fixed(scope, trails.declared(entry.key))
        if entry.kind == "variable":
            itself = fixed(scope, trails.space(key))
            entry.values.insert(0, itself)
    else:
        key = trails.extension_key(file.system.family, name)
        if not file.system.extensible:
            key = f"{file.module.key}.{name}"
        itself = Binding(scope, head(owners[0]), tuple(f".{each.text}" for each in owners[1:]))
    symbol = entry.symbol if entry else scope.symbol
    return LexicalScope("class", scope, symbol, prefix, key, entry, itself, closed=False)


def class_(
    file: FileOutline,
    node: AstNode,
    scope: LexicalScope,
    names: list[AstNode] | None = None,
    at: AstNode | None = None,
) -> list[Visit]:
    names = names or [name for each in node.role("name")[:1] for name in dotted(each)]
    alias = node.one("value")
    if not names or (alias and _own_name(alias) == names[-1].text):  # `typedef struct a a;`
        return visits(besides(node, names), scope.inner("block") if not names else scope)
    name, around, body = names[-1].text, file.setting(at or node), node.one("body")
    kind = cast("SymbolKind", node.rule.symbol or "class")
    symbol = file.symbol(scope, kind, name, names[-1], at or node, around, body=body)
    entry = file.declare(scope, name, symbol.id, kind)
    scope.names[name][-1].site = at or node
    inner = members(scope, entry, name)
    todo = decorate(file, around.decorators, scope, symbol.id)
    if alias is not None:
        entry.values.append(Binding(scope, type=alias))
    protocols.class_statement(file, node, names[-1], inner)
    todo += inherit(file, node.role("bases"), "inherits", inner)
    todo += inherit(file, node.role("interfaces"), "implements", inner)
    todo += parameters.read(file, node, inner.inner("function"), set())
    taken = [each for role in _CLASS_ROLES for each in node.role(role)] + around.decorators
    todo += visits(besides(node, taken), scope, "reads", symbol.id)
    return todo + visits(body.parts if body else (), inner)


_CLASS_ROLES = ("name", "bases", "interfaces", "parameters", "body")


def _own_name(type: AstNode) -> str:
    return (type.one("name") or bare(type)).text if type.kind in ("class", "group") else ""


def members(scope: LexicalScope, entry: PendingDeclaration, name: str) -> LexicalScope:
    itself = fixed(scope, trails.declared(entry.key))
    return LexicalScope(
        "class", scope, entry.symbol, f"{scope.prefix}{name}.", entry.key, entry, itself
    )


def inherit(file: FileOutline, bases: list[AstNode], use: str, inner: LexicalScope) -> list[Visit]:
    outer, todo = inner.parent or inner, []
    for base in bases:
        if base.kind in ("declare", "comment"):  # A Go struct's other fields, or `public`.
            continue
        named = head(base)
        if named.kind in ("name", "member", "path", "call"):
            inner.closed = False
            if inner.entry is not None:
                inner.entry.bases.append(Binding(outer, named))
        if named.kind in ("name", "member", "path") and inner.entry is not None:
            file.refer(named, use, inner.symbol, Binding(outer, named))
            todo += visits(_around(named, base), outer, "reads", inner.symbol)
        else:
            todo.append(Visit(base, outer, "reads", inner.symbol))
    return todo


def _around(inner: AstNode, outer: AstNode) -> list[AstNode]:
    """All that `outer` holds besides `inner`, such as type arguments."""
    found = []
    while inner != outer and inner.parent is not None:
        found += besides(inner.parent, [inner])
        inner = inner.parent
    return found


def extension(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    """A block of members for a type that is defined elsewhere, such as Rust's `impl`."""
    owners = node.role("owner")
    inner = owned(file, owners, scope) if owners else scope
    todo = inherit(file, node.role("interfaces"), "implements", inner)
    return todo + visits([part for body in node.role("body") for part in body.parts], inner)


def namespace(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    body = node.one("body")
    for named in [name for each in node.role("name") for name in dotted(each)]:
        name = named.text
        symbol = file.symbol(scope, "namespace", name, named, node, file.setting(node), body=body)
        entry = file.declare(scope, name, symbol.id, "namespace")
        scope = LexicalScope(
            "namespace", scope, symbol.id, f"{scope.prefix}{name}.", entry.key, entry
        )
    return visits(body.parts if body else (), scope)


def decorate(
    file: FileOutline, decorators: list[AstNode], scope: LexicalScope, symbol: str
) -> list[Visit]:
    todo = []
    for decorator in decorators:
        named = head(decorator)
        if callee := named.one("callee"):
            todo.append(Visit(named, scope))
            file.refer(named, "calls", scope.symbol, Binding(scope, named))
            named = head(callee)
        elif "protocols" in file.traits:
            todo.append(Visit(named, scope, "calls"))
        else:
            todo += visits(_around(named, decorator), scope, "reads", symbol)
        file.refer(named, "decorates", symbol, Binding(scope, named))
    return todo
