"""Reads what gives a name a value: assignments, declarations, loops and patterns."""

from dataclasses import replace

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.reading import exports
from stretto.skills.code.graph.reading.definitions import decorate
from stretto.skills.code.graph.reading.outline import FileOutline, fixed
from stretto.skills.code.graph.reading.protocols import implied
from stretto.skills.code.graph.reading.scopes import Binding, LexicalScope, Visit, visits
from stretto.skills.code.graph.records import SymbolKind
from stretto.skills.code.syntax.shapes import is_compound, pairs, targets
from stretto.skills.code.syntax.tree import AstNode


def assignment(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    patterns, values, type = node.role("target"), node.role("value"), node.one("type")
    if is_compound(node):
        todo = visits(patterns, scope) + visits(patterns, scope, "updates")
        return todo + visits(values, scope)
    if len(patterns) == len(values) == 1:
        defined = exports.definition(file, node, patterns[0], values[0], scope)
        if defined is not None:
            return defined
    declares = node.kind == "declare" or "assignment declares" in file.traits
    if node.has("hoisted"):
        scope = scope.nearest("function")
    before, todo = len(file.symbols), []
    for pattern, value in pairs(patterns, values):
        binding = Binding(scope, value, type=type, site=node)
        todo += bind(file, pattern, binding, scope, declares=declares)
    made = [symbol.id for symbol in file.symbols[before:]]
    if type is not None:
        # The fields of a struct with no name are not members of the type around it.
        within = scope.inner("block") if scope.kind == "class" and type.kind == "other" else scope
        todo += [Visit(type, within, "type-of", source) for source in made] or [Visit(type, within)]
    if made and "docstrings" not in file.traits:
        todo += decorate(file, file.setting(node).decorators, scope, made[0])
    source = made[0] if len(made) == 1 and not scope.receiver else ""
    return todo + visits(values, scope, "reads", source)


def bind(
    file: FileOutline,
    pattern: AstNode,
    whole: Binding,
    scope: LexicalScope,
    *,
    declares: bool = True,
) -> list[Visit]:
    """Gives each target in a pattern its share of a value."""
    todo = []
    for target in targets(pattern):
        node, binding = target.node, whole
        if target.value is not None:
            binding = replace(whole, value=whole.value or target.value)
            todo.append(Visit(target.value, whole.scope))
        if target.keys is None:
            binding = Binding(scope, site=whole.site)
        elif target.keys:
            binding = replace(binding, steps=(*whole.steps, *(f".{key}" for key in target.keys)))
        # Grammars have types of their own for the names of members, which tables leave out.
        if node.kind == "name" or (declares and scope.key and not node.raw.named_child_count):
            todo += _name(file, node, binding, scope, declares)
        else:
            if node.kind == "member":
                _field(file, node, binding, scope)
            todo.append(Visit(node, scope, "writes" if target.written else "reads"))
    return todo


def _name(
    file: FileOutline, node: AstNode, binding: Binding, scope: LexicalScope, declares: bool
) -> list[Visit]:
    name = node.text
    if not name or file.language.means(name, "blank"):
        return []
    holder = scope.outer.get(name, scope) if declares else scope.holder_of(name)
    if holder is None:
        return [Visit(node, scope, "writes")]
    if not holder.key:
        holder.bind(name, binding)
        return []
    known = holder.names[name][-1].entry if name in holder.names else None
    if known is not None and known.kind in ("variable", "field", "attribute"):
        known.values.append(binding)
    elif exports.required(file, binding.value):
        file.declare(holder, name, "", "import").values.append(binding)
        return []
    elif declares:
        _variable(file, node, binding, holder)
    return [Visit(node, scope, "writes")] if known or holder is not scope else []


def _field(file: FileOutline, node: AstNode, binding: Binding, scope: LexicalScope) -> None:
    """Declares the field that `self.name = value` sets, in languages where that is enough."""
    instance, named = node.one("object"), node.one("name")
    method = scope.nearest("function")
    holder = method.parent
    if instance is None or named is None or holder is None or holder.itself is None:
        return
    if "object members" in file.traits:
        if instance.kind != "self":
            return
    elif instance.kind != "name" or instance.text != method.receiver:
        return
    known = holder.names.get(named.text)
    if known is None:
        _variable(file, named, binding, holder, assigned=True)
    elif (entry := known[-1].entry) and entry.kind in ("field", "attribute"):
        entry.values.append(binding)


def _variable(
    file: FileOutline,
    named: AstNode,
    binding: Binding,
    holder: LexicalScope,
    *,
    assigned: bool = False,
) -> None:
    kind: SymbolKind = "field" if holder.kind == "class" else "variable"
    site = binding.site if binding.site and binding.site.start <= named.start else named
    symbol = file.symbol(
        holder, kind, named.text, named, site, file.setting(site), type=binding.type
    )
    # An attribute that is only assigned may turn out to be a property of this class or a base.
    declared = "attribute" if assigned else kind
    entry = file.declare(holder, named.text, symbol.id, declared, private=site.has("private"))
    entry.values.append(binding)
    callee = binding.value.one("callee") if binding.value and kind == "field" else None
    if binding.value and callee and file.language.means(callee.text, "getter"):
        # `name = property(get)` is another name for `get`, to be called on every read.
        entry.kind = "accessor"
        entry.values = [Binding(binding.scope, binding.value.one("arguments"), (trails.CALL,))]
        entry.bases = [Binding(binding.scope, binding.value.one("arguments"))]


def foreach(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    value, type = node.one("value"), node.one("type")
    todo = visits(node.role("value") + node.role("type"), scope)
    if "block scope" in file.traits:
        scope = scope.inner("block")
    if value is not None:
        implied(file, value, scope, "__iter__")
    for role, step in (("target", trails.EACH), ("element", trails.INDEX)):
        for pattern in node.role(role):
            binding = Binding(scope, value, (step,), type, site=value)
            if role == "target" and "element" in node.rule.roles:  # Go's index or key.
                binding = fixed(scope, trails.UNKNOWN)
            todo += bind(file, pattern, binding, scope, declares=not node.has("assigns"))
    return todo + visits(node.role("body") + node.role("else"), scope)


def enter(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    """One item of Python's `with`."""
    todo = visits(node.role("value"), scope)
    for value in node.role("value"):
        implied(file, value, scope, "__enter__", "__exit__")
        for pattern in node.role("target"):
            entered = Binding(scope, value, (":__enter__", trails.CALL), site=node)
            todo += bind(file, pattern, entered, scope)
    return todo


def outer(file: FileOutline, node: AstNode, scope: LexicalScope) -> list[Visit]:
    """`global` and `nonlocal`."""
    for name in (each.text for each in node.role("names")):
        above = scope.parent.holder_of(name) if scope.parent else None
        scope.outer[name] = file.module if node.has("module") else above or scope
    return []
