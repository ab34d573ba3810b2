"""What a workflow function's text shows to be wrong, without running it.

It reads the function's own body, and follows only names that its module defines.
"""

import ast
import inspect
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from stretto.compose.catalog import Catalog
from stretto.compose.errors import Problem
from stretto.compose.hints import nearest
from stretto.skills.skill import Skill
from stretto.skills.syntax import parse_python
from stretto.skills.workflows import flow
from stretto.skills.workflows.declared import DeclaredWorkflow


def problems_in(function: DeclaredWorkflow, catalog: Catalog) -> list[Problem]:
    target = inspect.unwrap(function.target)
    try:
        lines, first = inspect.getsourcelines(target)
    except OSError:
        return []
    # The `if` lets an indented function parse, whatever its strings hold.
    indented = lines[0][0].isspace()
    tree = parse_python("".join(["if True:\n" if indented else "\n", *lines]))
    checker = _BodyChecker(tree, target.__globals__, target.__code__.co_freevars, catalog)
    file = target.__code__.co_filename
    found = sorted(checker.faults(), key=lambda fault: fault[0].lineno)
    return [Problem(cause, fix, file, call.lineno + first - 2) for call, cause, fix in found]


class _BodyChecker:
    def __init__(
        self, tree: ast.AST, names: dict[str, Any], enclosed: tuple[str, ...], catalog: Catalog
    ) -> None:
        self._nodes = list(ast.walk(tree))
        self._catalog = catalog
        shadowed = {*enclosed, *filter(None, map(_bound_by, self._nodes))}
        self._names = {name: value for name, value in names.items() if name not in shadowed}

    def faults(self) -> Iterator[tuple[ast.Call, str, str]]:
        dropped = {node.value for node in self._nodes if isinstance(node, ast.Expr)}
        for call in (node for node in self._nodes if isinstance(node, ast.Call)):
            if fault := self._fault(call, call in dropped):
                yield call, *fault

    def _fault(self, call: ast.Call, is_dropped: bool) -> tuple[str, str] | None:
        called = self._value(call.func)
        if (skill := _skill(called)) and skill.kind != "workflow":
            fix = f"Write `await {ast.unparse(call.func)}.step(…)`."
            return f"The skill '{skill.name}' is called directly.", fix
        stepped = self._stepped(call.func)
        waits = (flow.step, flow.run, flow.sleep, flow.ask, flow.receive, flow.restart)
        if is_dropped and (stepped or any(called is one for one in waits)):
            return f"`{ast.unparse(call.func)}` is never awaited.", "Write `await` before it."
        if stepped:
            return _misfit(stepped, call.args, call.keywords)
        if called is flow.undo and call.args and (skill := _skill(self._value(call.args[0]))):
            return _misfit(skill, call.args[1:], call.keywords)
        match call.args:
            case [ast.Constant(str(name))] if called is flow.step:
                return self._unknown(name)
        return None

    def _unknown(self, name: str) -> tuple[str, str] | None:
        known = {*self._catalog.skills, *self._catalog.workflows}
        if name in known:
            return None
        fix = nearest(name, known) or "Name its module with -s, or deploy it."
        return f"There is no skill or workflow '{name}'.", fix

    def _stepped(self, node: ast.expr) -> Skill | None:
        match node:
            case ast.Attribute(ast.Call(ast.Attribute(owner, "options")) | owner, "step"):
                return _skill(self._value(owner))
        return None

    def _value(self, node: ast.expr) -> object:
        match node:
            case ast.Name(name):
                return self._names.get(name)
            case ast.Attribute(owner, name) if isinstance(found := self._value(owner), ModuleType):
                return getattr(found, name, None)
        return None


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.alias(str(name), None):
            return name
    return getattr(node, "asname", None) or getattr(node, "name", None)


def _skill(value: object) -> Skill | None:
    declared = inspect.getattr_static(value, "__stretto__", None)
    return declared if isinstance(declared, Skill) else None


def _misfit(
    skill: Skill, args: list[ast.expr], keywords: list[ast.keyword]
) -> tuple[str, str] | None:
    named = {one.arg: one for one in keywords if one.arg}
    if len(named) < len(keywords) or any(isinstance(one, ast.Starred) for one in args):
        return None
    try:
        skill.signature.by_name(args, named)
    except TypeError as error:
        return f"{skill.name}: {error}.", f"It takes ({', '.join(skill.signature.names)})."
    return None
