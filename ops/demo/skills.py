"""The demo's skills. They parse the standard library's source, and import none of it."""

import ast
import os
import sysconfig
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from stretto.skills.context import Context
from stretto.skills.declare import reducer, skill

LIBRARY = Path(sysconfig.get_path("stdlib"))
#: How many modules the verdict names, and how many suspects one plan looks into.
_PODIUM = 3
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Name(NamedTuple):
    """A public function, class or method."""

    #: The class that it is in, if any.
    owner: str | None
    name: str
    docstring: str | None


@reducer
def add_counts(current: dict[str, int], update: dict[str, int]) -> dict[str, int]:
    return dict(Counter(current) + Counter(update))


@skill
def list_modules(most: int | None) -> list[str]:
    """The standard library's public single-file modules, or the largest of them."""
    paths = (path for path in LIBRARY.glob("[a-z]*.py") if path.is_file())
    return sorted(path.stem for path in sorted(paths, key=lambda path: -path.stat().st_size)[:most])


@skill(estimate={"tokens": 8000})
def read_docstrings(module: str, ctx: Context, pause: bool = False) -> dict[str, Any]:
    """Count a module's public names, those with no docstring, and the docstrings' first words."""
    names = list(_public_names(_parse(module).body))
    texts = [name.docstring.split() for name in names if name.docstring]
    if pause and ctx.attempt == 1:
        _offer_to_be_killed(ctx)
    ctx.charge(tokens=sum(map(len, texts)))
    verbs = Counter(words[0].capitalize() for words in texts if words[0].isalpha())
    return {"names": len(names), "gaps": len(names) - len(texts), "verbs": verbs}


@skill
def rank(counts: dict[str, int]) -> list[tuple[str, int]]:
    """Largest first."""
    return sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))


@skill
def investigate(suspects: list[tuple[str, int]], confirmed: dict[str, int]) -> list[Any]:
    """A planner: look into the suspects that could still be among the worst, or name the worst."""
    worst = rank(confirmed)[:_PODIUM]
    to_beat = worst[-1][1] if len(worst) == _PODIUM else 0
    # A closer look only ever lowers a count.
    open_cases = [name for name, gaps in suspects if name not in confirmed and gaps > to_beat]
    if not open_cases:
        return [{"set": {"verdict": worst}}]
    looks = [
        {"skill": "confirm_gaps", "with": {"module": name}, "as": "confirmed"}
        for name in open_cases[:_PODIUM]
    ]
    return [{"parallel": looks}]


@skill
def confirm_gaps(module: str) -> dict[str, int]:
    """Count only the gaps in what a module exports, less the docstrings that methods inherit."""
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

    gaps = sum(
        (exported is None or (owner or name) in exported) and not has_docstring(owner, name)
        for owner, name, _ in names
    )
    return {module: gaps}


def _parse(module: str) -> ast.Module:
    return ast.parse((LIBRARY / f"{module}.py").read_bytes())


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
    ctx.progress(50, f"paused in process {os.getpid()}")
    while not ctx.cancelled:
        time.sleep(0.05)
