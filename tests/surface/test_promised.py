"""What users can type keeps working. The files here list it, and may only gain lines."""

import inspect
from dataclasses import is_dataclass
from enum import Enum
from pathlib import Path
from typing import Annotated, Unpack, get_args, get_origin

import pytest
import typer.main

import stretto
from stretto.compose.syntax.steps import KINDS, VERTEX
from stretto.compose.syntax.workflow import WORKFLOW
from stretto.engine.client.bulk import RunSet
from stretto.engine.client.schedules import ScheduleHandle
from stretto.engine.client.views import Usage, Waiting
from stretto.engine.settings import Settings
from stretto.ops.cli.app import app
from stretto.skills.llm.access import LLM
from tests.support.catalog import built_ins
from tests.support.promises import assert_kept

#: Users do not make these.
_GIVEN = (LLM, RunSet, ScheduleHandle, stretto.AsyncRun)


def parameters(name, function):
    """Whatever a call depends on: each one's name, its position, and whether it is needed."""
    listed = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    needed = [one.name for one in listed if one.default is one.empty and "VAR" not in one.kind.name]
    yield f"{name} requires {needed}"
    for place, one in enumerate(listed):
        if get_origin(one.annotation) is Unpack:
            yield from (f"{name}({key}=)" for key in get_args(one.annotation)[0].__annotations__)
        elif one.kind is one.KEYWORD_ONLY:
            yield f"{name}({one.name}=)"
        else:
            yield f"{name}({place}: {one.replace(annotation=one.empty, default=one.empty)})"


def members(name, cls):
    own = [one for one in cls.__mro__ if one.__module__.startswith("stretto")]
    found = {key for one in own for key in (*vars(one), *vars(one).get("__annotations__", ()))}
    for member in (key for key in found if not key.startswith(("_", "model_"))):
        if inspect.isfunction(value := getattr(cls, member, None)):
            yield from parameters(f"{name}.{member}", value)
        else:
            yield f"{name}.{member}"
    if any("__init__" in vars(one) for one in own) and not issubclass(cls, Enum):
        # Users are given the dataclasses that are views, and do not make them.
        given = is_dataclass(cls) and cls.__module__.startswith("stretto.engine")
        if not (given or cls in _GIVEN or cls.__init__.__name__ != "__init__"):
            yield from parameters(name, cls.__init__)
    if issubclass(cls, BaseException):
        yield from (f"{name} is a {one.__name__}" for one in own[1:] if one.__name__[0] != "_")


def python():
    public = {"ctx.llm": LLM, "RunInfo.usage": Usage, "RunInfo.waiting_for[]": Waiting}
    public["Client.schedule()"] = ScheduleHandle
    public["Client.matching()"] = RunSet
    for module in (
        stretto,
        stretto.commands,
        stretto.flow,
        stretto.testing,
        stretto.planning,
        stretto.registry,
    ):
        public |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    for name, value in public.items():
        if get_origin(value) is Annotated:  # A command's option.
            yield name
        else:
            yield from members(name, value) if inspect.isclass(value) else parameters(name, value)


def commands(name="stretto", command=None):
    command = command or typer.main.get_command(app)
    given = [one for one in command.params if one.param_type_name == "argument"]
    yield f"{name} requires {sum(one.required for one in given)} arguments"
    yield from (f"{name} takes argument {place}" for place, _ in enumerate(given, 1))
    options = (one for one in command.params if one not in given and not one.hidden)
    yield from (f"{name} {flag}" for one in options for flag in (*one.opts, *one.secondary_opts))
    for word in command.list_commands(None) if hasattr(command, "commands") else ():
        yield from commands(f"{name} {word}", command.commands[word])


def keys(place, schema, root):
    """The path of each key that a JSON Schema names, and the words that it may hold."""
    if reference := schema.get("$ref"):
        name = reference.rpartition("/")[2]
        others = {key: one for key, one in root.items() if key != name}  # It may hold itself.
        schema, root = root.get(name, {}), others
    yield from (f"{place} = {word}" for word in schema.get("enum", ()))
    for name, inner in schema.get("properties", {}).items():
        yield f"{place}.{name}"
        yield from keys(f"{place}.{name}", inner, root)
    for inner in schema.get("anyOf", ()):
        yield from keys(place, inner, root)
    for keyword, mark in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(inner := schema.get(keyword), dict):
            yield from keys(place + mark, inner, root)


def files():
    records = {"workflow": WORKFLOW, "dag-step": VERTEX}
    for name, record in (records | {name: kind.record for name, kind in KINDS.items()}).items():
        yield from keys(name, record.schema, {})
    settings = Settings.model_json_schema()
    yield from keys("settings", settings, settings["$defs"])


def skills():
    """The internal ones too, since a run that is under way goes on calling them."""
    for name, skill in built_ins().skills.items():
        yield f"{name} requires {sorted(skill.required)}"
        yield from keys(f"{name} with", skill.parameters, skill.parameters.get("$defs", {}))
        yield from keys(f"{name} result", skill.returns, skill.returns.get("$defs", {}))


@pytest.mark.parametrize("offered", [python, commands, files, skills])
def test_nothing_that_was_promised_is_gone_and_all_that_is_offered_is_promised(offered):
    assert_kept(Path(__file__).with_name(f"{offered.__name__}.txt"), set(offered()))
