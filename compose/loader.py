"""Finds and parses the files that a workflow reaches."""

import os
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from stretto.compose.bounds import MAX_FILE_BYTES
from stretto.compose.builders import Workflow
from stretto.compose.documents.document import Document
from stretto.compose.documents.files import read_document
from stretto.compose.hints import nearest
from stretto.compose.nodes import CallStep, Flow, Plan, walk
from stretto.compose.parse import read_workflow
from stretto.compose.text import UnreadableFile

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Workflow

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(eq=False)
class Loaded:
    """One workflow, parsed as far as it could be. Its problems are in its document."""

    document: Document
    flow: Flow | None
    #: Where the files that it names are looked for.
    folder: Path | None
    key: str = ""
    #: The workflows that it names, as it writes them.
    links: dict[str, "Loaded"] = field(default_factory=dict)

    def callers(self) -> Iterator[CallStep | Plan]:
        """Its steps that may start another workflow."""
        if self.flow:
            steps = walk((*self.flow.steps, *(self.flow.fallback or ())))
            yield from (step for step in steps if isinstance(step, CallStep | Plan))


def load_all(source: Source, base: Path | None, skills: Container[str] = ()) -> list[Loaded]:
    """Load a workflow, and after it each that it reaches. A name in `skills` is not a file."""
    by_path: dict[Path, Loaded] = {}
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        main = _load_file(path)
        if main.flow:
            by_path[path.resolve()] = main
    else:
        data = source.to_data() if isinstance(source, Workflow) else source
        document = Document(dict(data) if isinstance(data, Mapping) else data)
        main = Loaded(document, read_workflow(document), base)

    loaded = [main]
    for caller in loaded:  # It grows as files are found.
        for name, path in _named_files(caller, skills):
            if (real := path.resolve()) not in by_path:
                by_path[real] = _load_file(path)
                loaded.append(by_path[real])
            caller.links[name] = by_path[real]
    _assign_keys(loaded)
    return loaded


def _load_file(path: Path) -> Loaded:
    try:
        document = read_document(path, limit=MAX_FILE_BYTES)
    except UnreadableFile as error:
        return Loaded(Document(None, str(path), problems=[error.problem]), None, None)
    return Loaded(document, read_workflow(document, path.stem.strip() or "workflow"), path.parent)


def _named_files(caller: Loaded, skills: Container[str]) -> Iterator[tuple[str, Path]]:
    for step in caller.callers():
        if isinstance(step, Plan):
            names = [name for name in step.among if name not in skills]
        else:
            names = [step.workflow]
        for name in names:
            if not name or name in caller.links:
                continue
            if path := _find(name, caller.folder):
                yield name, path
            elif isinstance(step, CallStep):
                cause = f"Cannot find the workflow {name!r}."
                caller.document.report((*step.where, "call"), cause, _fix(name, caller.folder))


def _find(name: str, folder: Path | None) -> Path | None:
    if folder is None:
        return None
    # Without a suffix, the bare name could be any file at all, such as a skill's script.
    suffixes = [""] if name.lower().endswith(_SUFFIXES) else _SUFFIXES
    with suppress(OSError):
        return next((path for end in suffixes if (path := folder / (name + end)).is_file()), None)
    return None


def _fix(name: str, folder: Path | None) -> str:
    if folder is None:
        return "Only a workflow that is read from a folder can call a file."
    stems = [path.stem for suffix in _SUFFIXES for path in folder.glob(f"*{suffix}")]
    return nearest(name, stems) or f"Put its .yaml, .yml or .json file in {folder.absolute()}."


def _assign_keys(loaded: list[Loaded]) -> None:
    taken: set[str] = set()
    for each in loaded:
        each.key = each.flow.name if each.flow else ""
        while each.key in taken:
            each.key += "'"
        taken.add(each.key)
