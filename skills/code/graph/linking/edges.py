"""Decides which edges a reference makes, from what its trail leads to."""

from collections.abc import Iterator
from typing import cast

from stretto.skills.code.graph import trails
from stretto.skills.code.graph.linking.evaluator import Evaluator
from stretto.skills.code.graph.linking.values import (
    FUNCTIONS,
    MODULES,
    PROPERTIES,
    VARIABLES,
    Value,
    Values,
)
from stretto.skills.code.graph.records import TYPES, EdgeKind, Trail

Found = Iterator[tuple[EdgeKind, Value]]


def targets(evaluator: Evaluator, use: str, trail: Trail) -> list[tuple[EdgeKind, str, bool]]:
    """The kind, the target and whether it is a guess, for each edge."""
    use, _, count = use.partition(" ")
    values = evaluator.evaluate(trail)
    if len(trail) == 1 and any(value.kind in PROPERTIES for value in values):
        found: list[tuple[EdgeKind, Value]] = [("references", values[0])]  # As in `@name.setter`.
    elif use == "calls":
        found = list(_calls(evaluator, values, count))
    elif use == "writes":
        found = list(_writes(evaluator, values))
    else:
        found = [(kind, value) for value in values if (kind := _kind(use, value))]
    if use in ("reads", "calls", "writes") and len(trail) > 1 and evaluator.system.descriptors:
        found += _hidden(evaluator, trail, values, writes=use == "writes")
    edges = [(kind, value) for kind, value in found if value.declaration and not value.within]
    return [
        (kind, value.declaration.symbol, value.guess or _has_rival(kind, value, edges))
        for kind, value in edges
        if value.declaration and value.declaration.symbol
    ]


def _has_rival(kind: EdgeKind, value: Value, edges: list[tuple[EdgeKind, Value]]) -> bool:
    """Whether the name has several definitions, of which only one can be meant."""
    return kind != "imports" and any(
        other.key == value.key and other.declaration != value.declaration for _, other in edges
    )


def _kind(use: str, value: Value) -> EdgeKind | None:
    kind = value.kind
    if value.mode != "declared":
        return None
    if use == "imports":
        return None if kind == "namespace" and not value.key.startswith("js:") else "imports"
    if kind in MODULES:
        return None
    if use == "overrides":
        return "overrides" if kind in FUNCTIONS or kind in PROPERTIES else None
    if use in ("inherits", "implements", "decorates", "type-of", "returns"):
        return cast("EdgeKind", use)
    return _reading(value) or "references"


def _reading(value: Value) -> EdgeKind | None:
    """The edge that it makes to read a variable or a property."""
    # A cached property runs at most once, so a guessed call of one would be doubtful twice over.
    if value.kind in VARIABLES or (value.kind == "cached" and value.guess):
        return "reads"
    return "calls" if value.kind in PROPERTIES else None


def _calls(evaluator: Evaluator, values: Values, count: str) -> Found:
    for value in values:
        if value.mode == "declared" and (kind := _reading(value)):
            yield kind, value
    called = [one for each in evaluator.contents(values) for one in evaluator.callable(each)]
    if len(called) > 1 and all(each.guess for each in called):
        # A guess does not branch. Of a function's results, the last is that of its usual path.
        called = called[-1:]
    for value in called:
        methods: tuple[str, ...] = evaluator.system.constructors
        if value.mode == "declared" and value.kind in FUNCTIONS:
            yield "calls", value
            wrappers = _decorated(evaluator, value)
            yield from (("calls", each) for each in wrappers if each.kind in FUNCTIONS)
            continue
        if value.mode == "declared" and value.kind in TYPES:
            yield "instantiates", value
        elif value.mode == "instance" and not count:  # With a count, this is Java's `this(...)`.
            methods = ("__call__",)
        for name in methods if value.declaration and not value.within else ():
            for method in evaluator.members.declared(value, f":{name} {count}".rstrip()):
                if method.kind in FUNCTIONS:
                    yield "calls", method.marked(value.guess)


def _decorated(evaluator: Evaluator, value: Value) -> Values:
    """What stands in a function's place once it is decorated."""
    if value.declaration is None or not evaluator.system.descriptors:
        return ()
    found = evaluator.contents(evaluator.all(value.declaration.bases, value.guess))
    # One that works with or without arguments has several results, and only some wrap.
    return found if len(found) == 1 else ()


def _hidden(evaluator: Evaluator, trail: Trail, values: Values, *, writes: bool) -> Found:
    """The calls that Python makes to get or set an attribute, such as a descriptor's."""
    step, members = trail[-1], evaluator.members
    if step[0] not in ".:" or step[1:3] == "__":
        return
    hooks, access = [], ":__set__" if writes else ":__get__"
    for value in values:
        if value.kind == "accessor" and not writes:
            yield from (("calls", each) for each in _decorated(evaluator, value))
        elif value.kind in PROPERTIES:
            hooks += [(each, access) for each in _decorated(evaluator, value)]
        elif value.kind == "field":
            hooks += [(each, access) for each in evaluator.contents((value,))]
    for holder in evaluator.contents(evaluator.evaluate(trail[:-1])):
        if holder.mode == "instance" and (writes or not members.declared(holder, step)):
            hooks.append((holder, ":__setattr__" if writes else ":__getattr__"))
    for holder, method in hooks:
        if holder.mode == "instance" and not holder.within:
            found = [each for each in members.declared(holder, method) if each.kind in FUNCTIONS]
            yield from (("calls", each.marked(holder.guess)) for each in found)


def _writes(evaluator: Evaluator, values: Values) -> Found:
    for value in values:
        if value.mode != "declared":
            continue
        if value.kind in VARIABLES:
            yield "writes", value
        elif value.kind in PROPERTIES:
            setters = evaluator.meant(evaluator.lookup(value.key + trails.SETTER))[:1]
            yield from (("calls", setter.marked(value.guess)) for setter in setters)
            yield "writes", value


def satisfied(evaluator: Evaluator, trail: Trail) -> Iterator[tuple[str, str, str]]:
    """For a Go method: its type, an interface whose every method that has, and the one it matches.

    Only names are compared, so the edges that follow from this are guesses.
    """
    members = evaluator.members
    for owner in evaluator.evaluate(trail[:-1]):
        for listed in evaluator.lookup(trails.named_key(evaluator.system.family, trail[-1][1:])):
            for interface in evaluator.all(listed.bases):
                if interface.kind != "interface" or not (
                    owner.declaration and interface.declaration
                ):
                    continue
                wanted = [
                    step
                    for each in members.lineage(interface)
                    if each.declaration and each.kind == "interface"
                    for (step,) in each.declaration.values
                ]
                if all(members.declared(owner, step) for step in wanted):
                    yield owner.declaration.symbol, interface.declaration.symbol, listed.symbol
