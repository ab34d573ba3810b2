"""Reads definitions that are written as values, and what JavaScript exports that way.

`const f = () => 1`, `A.prototype.f = function () {}` and `module.exports = { f() {} }` all define
an `f`.
"""

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.modules.ecmascript import DEFAULT
from stretto.skills.code.graph.modules.system import ImportedName
from stretto.skills.code.graph.reading import definitions
from stretto.skills.code.graph.reading.outline import FileOutline, fixed
from stretto.skills.code.graph.reading.scopes import (
    Binding,
    LexicalScope,
    PendingDeclaration,
    Visit,
    visits,
)
from stretto.skills.code.syntax.shapes import bare, dotted
from stretto.skills.code.syntax.tree import AstNode

_DEFINERS = {"lambda": definitions.function, "class": definitions.class_}
_DEEPEST_OBJECT = 8


def definition(
    file: FileOutline, site: AstNode, target: AstNode, value: AstNode, scope: LexicalScope
) -> list[Visit] | None:
    """Reads `target = value` as a definition, or returns None if it is not one."""
    if "object members" not in file.traits:
        return None
    names, value = dotted(target), bare(value)
    if not names or any(each.raw.named_child_count for each in names):
        return None
    texts = [each.text for each in names]
    if texts == ["module", "exports"]:
        return default(file, value, site, file.module)
    if texts[:-1] in (["exports"], ["module", "exports"]):
        names, scope = names[-1:], file.module
        if value.kind not in (*_DEFINERS, "record"):
            _offer(file, scope, texts[-1], Binding(scope, value))
            return [Visit(value, scope)]
    elif (len(names) > 1 and (scope.symbol != file.path or names[0].kind != "name")) or (
        site.kind == "assign" and len(names) == 1 and scope.kind != "module"
    ):
        return None
    if value.kind in _DEFINERS:
        return _DEFINERS[value.kind](file, value, scope, names, site) + visits(
            site.role("type"), scope
        )
    if value.kind == "record" and len(names) == 1 and scope.key and not site.has("type"):
        return _object(file, site, names[0], value, scope)
    return None


def _object(
    file: FileOutline, site: AstNode, named: AstNode, value: AstNode, scope: LexicalScope
) -> list[Visit] | None:
    """An object literal that has a name. Its functions become methods."""
    if scope.prefix.count(".") > _DEEPEST_OBJECT:
        return None
    symbol = file.symbol(scope, "variable", named.text, named, site, file.setting(site))
    entry = file.declare(scope, named.text, symbol.id, "variable")
    inner = definitions.members(scope, entry, named.text)
    inner.itself = fixed(scope, trails.space(entry.key))
    entry.values.append(inner.itself)
    return _entries(file, value, inner)


def _entries(file: FileOutline, record: AstNode, scope: LexicalScope) -> list[Visit]:
    todo = []
    for item in record.role("items"):
        key, value = item.one("key") or item, item.one("value") or item
        if (
            item.kind == "pair"
            and (defined := definition(file, item, key, value, scope)) is not None
        ):
            todo += defined
            continue
        if item.kind in ("pair", "name") and value.kind in ("name", "member"):
            _offer(file, scope, key.text, Binding(scope.nearest("module", "function"), value))
        todo.append(Visit(item, scope if item.kind == "function" else scope.inner("block")))
    return todo


def default(file: FileOutline, value: AstNode, site: AstNode, scope: LexicalScope) -> list[Visit]:
    """`export default value` and `module.exports = value`."""
    if value.kind == "record":
        return _entries(file, value, scope)
    exported, todo = Binding(scope, value), [Visit(value, scope)]
    if value.kind in (*_DEFINERS, "function"):
        # One with no name is called after the word that exports it.
        words = [site.adopt(raw) for raw in site.raw.children if raw.type == DEFAULT]
        names = value.role("name") or words or dotted(site.one("target") or site)[-1:]
        todo = _DEFINERS.get(value.kind, definitions.function)(file, value, scope, names)
        exported = fixed(scope, trails.declared(f"{scope.key}.{names[-1].text}"))
        if names[-1].text == DEFAULT:
            return todo
    _offer(file, scope, DEFAULT, exported)
    return todo


def by_name(file: FileOutline, taken: ImportedName, scope: LexicalScope) -> None:
    """`export { a as b }`. A new name is a symbol, an alias."""
    value = fixed(scope, *taken.values) if taken.module else Binding(scope, taken.node.children[0])
    _offer(file, scope, taken.alias, value)
    imported = [] if taken.module else [each for each in file.imports if each.alias == taken.name]
    if taken.alias not in (DEFAULT, imported[0].name if imported else taken.name):
        alias = file.symbol(scope, "alias", taken.alias, taken.node, taken.node)
        file.refer(taken.node, "reads", alias.id, value)


def _offer(file: FileOutline, scope: LexicalScope, name: str, value: Binding) -> None:
    """Gives other files a name for a value. It binds nothing in this file."""
    file.entries.append(PendingDeclaration(f"{scope.key}.{name}", "", "import", [value]))


def required(file: FileOutline, value: AstNode | None) -> str | None:
    """The module in `require("module")` or `require("module").name`."""
    if value is None or "require" not in file.language.words:
        return None
    call = bare(value.one("object") or value if value.kind == "member" else value)
    callee, argument = call.one("callee"), call.one("arguments")
    if callee is None or argument is None or argument.kind != "string":
        return None
    loads = callee.end - callee.start < 10 and file.language.means(callee.text, "require")
    return argument.text[1:-1] if loads else None
