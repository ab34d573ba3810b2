"""The demo's skills. They parse the standard library's source, and import none of it."""

import ast
import os
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.syntax import parse_python

LIBRARY = Path(sysconfig.get_path("stdlib"))
#: The tour leaves this file in its workers' folder when it wants to kill one.
PAUSE = Path("stretto-demo.pause")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Name(NamedTuple):
    """A public function, class or method."""

    #: The class that it is in, if any.
    owner: str | None
    name: str
    docstring: str | None


@skill
def list_modules(batches: int) -> list[list[str]]:
    """The standard library's public single-file modules, dealt into batches."""
    modules = sorted(path.stem for path in LIBRARY.glob("[a-z]*.py") if path.is_file())
    return [modules[first::batches] for first in range(batches)]


@skill(estimate={"usd": 0.01})  # As if it called a paid service.
def count_gaps(modules: list[str]) -> dict[str, int]:
    """Count each module's public names that have no docstring."""
    return {
        module: sum(not name.docstring for name in _public_names(_parse(module).body))
        for module in modules
    }


@skill
def look_closer(ctx: Context, module: str) -> int:
    """Count only the gaps in what a module exports, less the docstrings that methods inherit."""
    if PAUSE.exists():
        _offer_to_be_killed(ctx)
    tree = _parse(module)
    names, exported = list(_public_names(tree.body)), _exports(tree)
    documented = {(name.owner, name.name) for name in names if name.docstring}
    bases = {
        node.name: {ast.unparse(base) for base in node.bases} - {node.name}
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    }

    def has_docstring(owner: str | None, name: str) -> bool:
        inherited = (has_docstring(base, name) for base in bases.get(owner or "", ()))
        return (owner, name) in documented or any(inherited)

    return sum(
        (exported is None or (owner or name) in exported) and not has_docstring(owner, name)
        for owner, name, _ in names
    )


def _parse(module: str) -> ast.Module:
    return parse_python((LIBRARY / f"{module}.py").read_bytes())


def _public_names(body: list[ast.stmt], owner: str | None = None) -> Iterator[Name]:
    for node in body:
        if isinstance(node, _Definition) and not node.name.startswith("_"):
            yield Name(owner, node.name, ast.get_docstring(node))
            if isinstance(node, ast.ClassDef) and owner is None:
                yield from _public_names(node.body, node.name)


def _exports(tree: ast.Module) -> set[object] | None:
    """What `__all__` lists, if it is written out."""
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                return {item.value for item in items if isinstance(item, ast.Constant)}
    return None


def _offer_to_be_killed(ctx: Context) -> None:
    """A step takes milliseconds, so this one holds still for the tour to aim at."""
    PAUSE.unlink()
    ctx.progress(50, f"paused in process {os.getpid()}")
    while not ctx.cancelled:
        time.sleep(0.05)
