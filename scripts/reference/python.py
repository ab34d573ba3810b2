"""From the public names' signatures, docstrings and `#:` comments."""

import inspect
import re
from collections.abc import Coroutine, Iterable, Iterator
from importlib import import_module
from typing import Any, Unpack, get_args, get_origin

import stretto
from scripts.reference._markdown import paragraphs, table
from stretto.engine.client.bulk import RunSet
from stretto.engine.client.schedules import ScheduleHandle
from stretto.engine.client.threads import ThreadHandle
from stretto.engine.client.views import Usage, Waiting
from stretto.engine.client.workflow import WorkflowFunction
from stretto.skills.context import Store
from stretto.skills.llm.access import LLM
from stretto.skills.options import Options
from stretto.skills.workflows.runtime import RunIdentity

#: Users are handed these, and never import them.
_HANDED = (
    *(WorkflowFunction, RunIdentity, Store, LLM),
    *(RunSet, ScheduleHandle, ThreadHandle, Usage, Waiting),
)
#: A name goes in the first section whose modules hold it.
_SECTIONS = {
    "Skills and workflows": ("skills", "engine.client.workflow", "compose.catalog"),
    "Clients and runs": ("engine", "ops", "compose.errors"),
    "Builders": ("compose.builders",),
}
_MODULES = ("flow", "testing", "planning", "registry", "commands")
#: Their members are those of another class.
_MIRRORS = (stretto.AsyncClient, stretto.AsyncRun)

#: An attribute in a class's source, after any comment on it.
_ATTRIBUTE = re.compile(r"((?:^ +#: .*\n)*)^    (?:    self\.)?([a-z]\w*)(?::| =) ", re.MULTILINE)


def page() -> str:
    names = {name: getattr(stretto, name) for name in stretto.__all__}
    errors = {name: names.pop(name) for name in stretto.__all__ if _is_error(names[name])}
    sections: dict[str, dict[str, Any]] = {title: {} for title in _SECTIONS}
    for name, value in (names | {one.__name__: one for one in _HANDED}).items():
        home = value.__module__.removeprefix("stretto.")
        title = next(title for title, homes in _SECTIONS.items() if home.startswith(homes))
        sections[title][name] = value
    for name in _MODULES:
        module = import_module(f"stretto.{name}")
        sections[f"`stretto.{name}`"] = {one: getattr(module, one) for one in module.__all__}
    anchors = {title: re.sub(r"[`.]", "", title).lower().replace(" ", "-") for title in sections}
    return paragraphs(
        "# Python",
        "Every public name. A parameter written `name=` is optional. A duration is seconds, a "
        "`timedelta`, or text such as `30s` or `7d`.",
        " · ".join(f"[{title}](#{anchor})" for title, anchor in anchors.items()),
        "## Options of a skill",
        table(["Option", "Default", "Meaning"], _options()),
        *(paragraphs(f"## {title}", *_section(values)) for title, values in sections.items()),
        "## Errors",
        table(["Error", "Means"], map(_error, errors.values())),
    )


def _section(values: dict[str, Any]) -> Iterator[str]:
    functions = {name: one for name, one in values.items() if inspect.isfunction(one)}
    yield table(["Function", "Does"], [_member(*one) for one in functions.items()])
    classes = {name: one for name, one in values.items() if inspect.isclass(one)}
    yield _listed("Type aliases", sorted(values.keys() - functions.keys() - classes.keys()))
    for name, cls in sorted(classes.items()):
        members = {} if cls in _MIRRORS else _members(cls)
        described = [row for _, row in sorted(members.items()) if row[1]]
        others = [shown.strip("`") for shown, meaning in members.values() if not meaning]
        yield paragraphs(
            f"### {name}",
            _constructor(cls),
            _doc(cls),
            table(["Member", "Meaning"], described),
            _listed("Other members" if described else "Members", others),
        )


def _listed(title: str, names: Iterable[str]) -> str:
    listed = ", ".join(f"`{name}`" for name in names)
    return f"{title}: {listed}." if listed else ""


def _constructor(cls: type) -> str:
    """Only of a class that users make, and whose parameters are not just its fields."""
    made_by_users = cls not in _HANDED and cls is not stretto.AsyncRun
    if made_by_users and "def __init__(" in inspect.getsource(cls):
        return f"`{cls.__name__}({_parameters(cls)})`"
    return ""


def _members(cls: type) -> dict[str, tuple[str, str]]:
    found: dict[str, tuple[str, str]] = {}
    for one in _own_classes(cls):
        found |= {name: (f"`{name}`", note) for name, note in _attributes(one).items()}
        for name, value in vars(one).items():
            if name[0] != "_" and (inspect.isfunction(value) or isinstance(value, property)):
                found[name] = _member(name, value)
    return found


def _own_classes(cls: type) -> list[type]:
    return [one for one in reversed(cls.__mro__) if one.__module__.startswith("stretto")]


def _attributes(cls: type) -> dict[str, str]:
    found = _ATTRIBUTE.findall(inspect.getsource(cls))
    return {name: note.replace("#:", "") for note, name in found if name != "model_config"}


def _member(name: str, value: Any) -> tuple[str, str]:
    if isinstance(value, property):
        return f"`{name}`", _doc(value)
    gives_coroutine = get_origin(inspect.signature(value).return_annotation) is Coroutine
    prefix = "await " if gives_coroutine or inspect.iscoroutinefunction(value) else ""
    return f"`{prefix}{name}({_parameters(value)}){_returns(value)}`", _doc(value)


def _parameters(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    return ", ".join(_spelt(one) for one in parameters if one.name != "self")


def _spelt(parameter: inspect.Parameter) -> str:
    """A few keywords of a TypedDict are named. More have a table of their own."""
    if get_origin(parameter.annotation) is Unpack:
        keys = get_args(parameter.annotation)[0].__annotations__
        if len(keys) < 10:
            return ", ".join(f"{key}=" for key in keys)
    if parameter.default is parameter.empty or isinstance(parameter.default, int):
        return str(parameter.replace(annotation=parameter.empty))
    return f"{parameter.name}="


def _returns(function: Any) -> str:
    """Only a type that has a section here, since the description tells of the others."""
    written = inspect.formatannotation(inspect.signature(function).return_annotation)
    bare = re.sub(r"\[[~+]?T\w*\]", "", re.sub(r"\w+\.|'", "", written))
    known = {*stretto.__all__, *(one.__name__ for one in _HANDED)}
    return f" -> {bare}" if known & set(re.findall(r"\w+", bare)) else ""


def _doc(value: Any) -> str:
    """Not the signature that a dataclass gives itself for a docstring."""
    text = inspect.cleandoc(value.__doc__ or "")
    return "" if inspect.isclass(value) and text.startswith(f"{value.__name__}(") else text


def _options() -> Iterator[tuple[str, str, str]]:
    notes = _attributes(Options)
    for name, field in Options.model_fields.items():
        unset = field.is_required() or field.default in (None, ())
        yield f"`{name}`", "" if unset else f"`{field.default!r}`", notes[name]


def _error(cls: type) -> tuple[str, str]:
    return f"`{cls.__name__}`", f"{_doc(cls)} {_listed('Members', _members(cls))}"


def _is_error(value: Any) -> bool:
    return inspect.isclass(value) and issubclass(value, Exception)
