"""Checked programs. A service submits the same workflow again and again, so they are kept."""

import marshal
import os
from pathlib import Path
from typing import Any

from stretto.compose.bounds import MAX_FILE_BYTES
from stretto.compose.builders import Workflow
from stretto.compose.bundle import Source
from stretto.compose.catalog import Catalog, Deployment
from stretto.compose.check import prepare
from stretto.compose.loader import Package
from stretto.engine.interpreter.program import Program

_MOST = 64
_checked: dict[object, tuple[Catalog, Program]] = {}


def checked(
    workflow: Source | Deployment,
    catalog: Catalog,
    given: frozenset[str] | None,
    *,
    base: Path | None = Path(),
) -> Program:
    """Raises `InvalidWorkflow`. `given` names the inputs. It may call the files in `base`."""
    content = _content(workflow)
    # Tenants see different catalogs. An entry holds its own, so no other can have that `id`.
    if known := _checked.get(key := (content, given, id(catalog))):
        return known[1]
    bundle = prepare(workflow, catalog, base=base and base.absolute(), given=given).runnable()
    program = Program.of(bundle, catalog)
    # Not one that calls other files, which can change while it stays the same.
    whole = isinstance(workflow, Deployment) or len(program.bundle.flows) == 1
    edited = isinstance(workflow, str | os.PathLike) and content != _content(workflow)
    if content and whole and not edited:
        if len(_checked) >= _MOST:
            _checked.clear()
        _checked[key] = catalog, program
    return program


def _content(workflow: Source | Deployment) -> object:
    """Something that is equal only for equal workflows, or None."""
    if isinstance(workflow, Deployment):
        return workflow.name, workflow.version
    try:
        if isinstance(workflow, str | os.PathLike):
            path = Path(workflow)
            small = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
            return (path.absolute(), path.read_bytes()) if small else None
        data: Any = workflow.to_data() if isinstance(workflow, Workflow) else workflow
        if isinstance(workflow, Package):
            data = workflow.workflow, workflow.files, workflow.links
        # Only compared, never loaded. Unlike JSON, it does not expand a part that is shared.
        content = marshal.dumps(data)
        return content if len(content) <= MAX_FILE_BYTES else None
    except (OSError, ValueError):
        return None
