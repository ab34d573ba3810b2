"""Finds and parses the files that a workflow reaches."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from stretto.compose.bounds import MAX_FILE_BYTES
from stretto.compose.builders import Workflow
from stretto.compose.catalog import Catalog, Deployment
from stretto.compose.celery import is_canvas
from stretto.compose.celery.sender import CanvasSender
from stretto.compose.celery.translation import Translator
from stretto.compose.documents.document import Document
from stretto.compose.documents.files import read_document
from stretto.compose.errors import InvalidWorkflow, Problem
from stretto.compose.hints import nearest
from stretto.compose.nodes import CallStep, Flow, Plan, Route
from stretto.compose.osop import is_osop
from stretto.compose.parse import raise_problems, read_workflow
from stretto.compose.reach import reach
from stretto.compose.text import UnreadableFile

if TYPE_CHECKING:
    from stretto.compose.osop.translation import Translation

SUFFIXES = (".yaml", ".yml", ".json", ".osop", ".osop.yaml", ".osop.yml", ".osop.json")
#: The label of a package's own workflow.
MAIN = ""
#: In a package, a file that was translated from OSOP links to itself under this name.
TRANSLATED = "${osop}"


@dataclass(frozen=True, slots=True)
class Package:
    """A workflow with the files that it calls, read elsewhere. Loading it reads no file."""

    workflow: Mapping[str, Any]
    #: Definitions, by any label but `MAIN`.
    files: Mapping[str, Any] = field(default_factory=dict)
    #: For each file's label, the label of each workflow that the file names.
    links: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Workflow | Package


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
    deployed: bool = False
    #: For an OSOP workflow, of which `document` is the translation.
    osop: "Translation | None" = None
    #: Whether it was OSOP, here or at the client that packed it.
    translated: bool = False
    #: False if it was deployed without the ambiguity checks.
    strict: bool = True

    def link(self, links: Mapping[str, str], others: Mapping[str, "Loaded"]) -> None:
        self.links = {name: others[to] for name, to in links.items() if name != TRANSLATED}
        self.translated |= TRANSLATED in links

    def callers(self) -> Iterator[CallStep | Plan]:
        """Its steps that may start another workflow."""
        if self.flow:
            yield from (step for step in self.flow.nodes() if isinstance(step, CallStep | Plan))


def load_all(
    source: Source | Deployment,
    base: Path | None,
    catalog: Catalog,
    *,
    partial: bool = False,
    lenient: bool = False,
) -> list[Loaded]:
    """Load a workflow, and after it each that it reaches: a file beside it, or a deployed one.

    If `partial`, a name that is neither is left for someone else to find. If `lenient`, it is a
    gap and not a problem.
    """
    found: dict[Path | str, Loaded] = {}
    if isinstance(source, Deployment):
        loaded = _load_deployment(source)
        found[source.name] = loaded[0]
    elif isinstance(source, Package):
        loaded = _unpack(source, catalog)
    elif isinstance(source, str | os.PathLike):
        loaded = [_load_file(Path(source), catalog)]
        if loaded[0].flow:
            found[Path(source).resolve()] = loaded[0]
    else:
        data = source.to_data() if isinstance(source, Workflow) else source
        document = Document(dict(data) if isinstance(data, Mapping) else data)
        loaded = [_read(document, "workflow", base, catalog)]

    for caller in loaded:  # It grows as workflows are found.
        caller.document.lenient |= lenient
        for name, path in _named(caller, catalog, partial):
            if (place := path.resolve() if path else name) not in found:
                more = (
                    [_load_file(path, catalog)]
                    if path
                    else _load_deployment(catalog.workflows[name])
                )
                found[place] = more[0]
                loaded += more
            caller.links[name] = found[place]
    _refuse_circles(loaded)
    _assign_keys(loaded)
    return loaded


def pack(loaded: list[Loaded]) -> tuple[Package, dict[str, Document]]:
    """With each label's document. Raises InvalidWorkflow if any has a problem."""
    raise_problems(*(each.document for each in loaded))
    labels = {each: each.key for each in loaded} | {loaded[0]: MAIN}
    files = {
        # A file's name is its workflow's by default.
        labels[each]: each.document.data | ({"name": each.flow.name} if each.document.file else {})
        for each in loaded
        if each.flow
    }
    links = {
        labels[each]: {name: labels[target] for name, target in each.links.items()}
        | ({TRANSLATED: labels[each]} if each.translated else {})
        for each in loaded
        if each.links or each.translated
    }
    return Package(files.pop(MAIN), files, links), {labels[one]: one.document for one in loaded}


def _unpack(package: Package, catalog: Catalog) -> list[Loaded]:
    loaded = {}
    for label, data in ({MAIN: None, **package.files} | {MAIN: package.workflow}).items():
        loaded[label] = _read(Document(data, label or None), label or "workflow", None, catalog)
    for label, links in package.links.items():
        if missing := {label, *links.values()} - loaded.keys():
            cause = f"`links` names {min(missing)!r:.80}, which is not in `files`."
            raise InvalidWorkflow([Problem(cause, "Send every file that is linked.")])
        loaded[label].link(links, loaded)
    return list(loaded.values())


def _load_deployment(deployment: Deployment) -> list[Loaded]:
    loaded = {}
    for key, definition in deployment.flows.items():
        document = Document(deepcopy(definition), f"{deployment.name}@{deployment.version}")
        strict = key in deployment.strict
        loaded[key] = Loaded(document, read_workflow(document), None, deployed=True, strict=strict)
    for key, each in loaded.items():
        each.link(deployment.links.get(key, {}), loaded)
    return list(loaded.values())


def _load_file(path: Path, catalog: Catalog) -> Loaded:
    try:
        if path.suffix == ".py":
            fix = f"Name a @workflow function, as in {path}:NAME. Give a file of skills with `-s`."
            raise UnreadableFile(Problem("This is Python, not a workflow.", fix, str(path)))
        document = read_document(path, limit=MAX_FILE_BYTES)
    except UnreadableFile as error:
        return Loaded(Document(None, str(path), problems=[error.problem]), None, None)
    # An expression could compare such a value with a number, and be false without a word.
    document.problems += document.codes
    return _read(document, _stem(path) or "workflow", path.parent, catalog)


def _stem(path: Path) -> str:
    return path.stem.removesuffix(".osop").strip()


def _read(document: Document, name: str, folder: Path | None, catalog: Catalog) -> Loaded:
    if is_canvas(document.data):
        limits = {"limits": document.data["limits"]} if "limits" in document.data else {}
        document = Document(Translator(CanvasSender()).workflow(document.data) | limits)
    if not is_osop(document.data):
        return Loaded(document, read_workflow(document, name), folder)
    from stretto.compose.osop.translation import translate  # Workers never need it.

    osop = translate(document, catalog)
    flow = osop.document.data and read_workflow(osop.document, name)
    return Loaded(osop.document, flow, folder, osop=osop, translated=True)


def _named(caller: Loaded, catalog: Catalog, partial: bool) -> Iterator[tuple[str, Path | None]]:
    """The workflows that it names. A deployed one has no path."""
    for step in caller.callers():
        if isinstance(step, Plan):
            named = step.named if isinstance(step, Route) else step.among
            names = [name for name in named if not catalog.has_skill(name)]
        else:
            names = [step.workflow]
        for name in names:
            if not name or name in caller.links:
                continue
            path = _imported(name, caller) or _find(name, caller.folder)
            if path or name in catalog.workflows:
                yield name, path
            elif isinstance(step, CallStep) and not partial:
                cause = f"Cannot find the workflow {name!r}."
                fix = nearest(name, catalog.workflows) or _fix(name, caller.folder)
                caller.document.lack((*step.where, "call"), cause, fix)


def _imported(name: str, caller: Loaded) -> Path | None:
    """The import that is called so, or whose file or `id` is."""
    if not (caller.osop and caller.folder):
        return None
    imports = caller.osop.imports
    paths = {path: imports[one] for one in imports if (path := _find(one, caller.folder))}
    named = (path for path, alias in paths.items() if name in (alias, _stem(path)))
    return next(named, None) or next((path for path in paths if _id_in(path) == name), None)


def _id_in(path: Path) -> Any:
    with suppress(UnreadableFile):
        data = read_document(path, limit=MAX_FILE_BYTES).data
        return data.get("id") if isinstance(data, dict) else None
    return None


def _refuse_circles(loaded: list[Loaded]) -> None:
    """Unlike other workflows, one in OSOP may not call itself."""
    for caller in (one for one in loaded if one.osop):
        for step in caller.callers():
            called = caller.links.get(step.workflow) if isinstance(step, CallStep) else None
            if called and caller in reach([called], lambda one: one.links.values()):
                cause = "This sub-workflow leads back to its caller, which OSOP does not allow."
                caller.document.report(step.where, cause, "Repeat nodes with a `loop` edge.")


def _find(name: str, folder: Path | None) -> Path | None:
    if folder is None:
        return None
    # Without a suffix, the bare name could be any file at all, such as a skill's script.
    suffixes = [""] if name.lower().endswith(SUFFIXES) else SUFFIXES
    with suppress(OSError):
        return next((path for end in suffixes if (path := folder / (name + end)).is_file()), None)
    return None


def _fix(name: str, folder: Path | None) -> str:
    if folder is None:
        return "Deploy it. Only a workflow that is read from a folder can call a file."
    stems = [_stem(path) for suffix in SUFFIXES for path in folder.glob(f"*{suffix}")]
    return (
        nearest(name, stems)
        or f"Put its .yaml, .yml or .json file in {folder.absolute()}, or deploy it."
    )


def _assign_keys(loaded: list[Loaded]) -> None:
    taken: set[str] = set()
    for each in loaded:
        each.key = each.flow.name if each.flow else ""
        while each.key in taken:
            each.key += "'"
        taken.add(each.key)
