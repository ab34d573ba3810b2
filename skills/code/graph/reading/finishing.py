"""Turns a filled outline into references and declarations."""

from collections.abc import Iterator

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.reading.outline import FileOutline
from stretto.skills.code.graph.reading.scopes import LexicalScope, PendingDeclaration
from stretto.skills.code.graph.reading.trail_builder import TrailBuilder
from stretto.skills.code.graph.records import Declaration, Reference, Trail
from stretto.skills.code.syntax.shapes import name_of
from stretto.skills.code.syntax.tree import AstNode

_MOST_VALUES = 12


def references(file: FileOutline, builder: TrailBuilder) -> Iterator[Reference]:
    position = file.tree.lines.position
    counted = "overloads" in file.traits
    for node, scope, use, source, value in file.uses:
        if value is not None:
            found = builder.binding(value)
        elif use == "invokes":
            found = builder.callee(node, scope)
            use = f"calls {len(node.role('arguments'))}" if counted else "calls"
        elif node.kind == "name" and _is_variable(node, scope):
            continue
        else:
            found = builder.value(node, scope)
        found = tuple(trail for trail in found if _may_resolve(trail))
        if found:
            _, line, column = position(name_of(node).start)
            use = "writes" if use == "updates" else use
            yield from (Reference(source, use, trail, line, column) for trail in found)


def _is_variable(node: AstNode, scope: LexicalScope) -> bool:
    """Whether a name is a local variable. To read one is not to read what it was set from."""
    name = node.text
    holder = scope.holder_of(name)
    if holder is None or holder.key:
        return False
    first = holder.names[name][0]
    return first.entry is None and not first.imported


def _may_resolve(trail: Trail) -> bool:
    if trail[0][0] == "?":
        # Only a member's name can lead anywhere from here, and a special method's cannot.
        return any(step[0] in ".:" and step[1:3] != "__" for step in trail[1:])
    return trail != trails.OUTSIDE


def declarations(file: FileOutline, builder: TrailBuilder) -> Iterator[Declaration]:
    def declare(key: str, entry: PendingDeclaration) -> Declaration:
        typed = [each for each in entry.values if each.type is not None]
        chosen = (typed or entry.values)[:_MOST_VALUES]
        values = trails.best(trail for each in chosen for trail in builder.binding(each))
        bases = tuple(dict.fromkeys(t for each in entry.bases for t in builder.binding(each)))
        return Declaration(key, file.path, entry.symbol, entry.kind, values, bases, entry.arity)

    if module := file.module.entry:
        for key in file.system.aliases(file.path, module.key):
            yield declare(key, module)
    for entry in file.entries:
        declaration = declare(entry.key, entry)
        if entry.kind == "interface" and "structural interfaces" in file.traits:
            methods = (each.key for each in file.entries if each.key.startswith(f"{entry.key}."))
            steps = tuple((f":{key.rpartition('.')[2]}",) for key in methods)
            declaration = declaration._replace(values=steps)
        # `export { a }` adds nothing if `a` is defined here.
        if entry.kind != "import" or declaration.values != (trails.declared(entry.key),):
            yield declaration
    yield from (search for search in builder.names.searches.values() if search.values)
