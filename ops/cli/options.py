"""The arguments and options that several commands take."""

import os
from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from stretto.ops.cli.exits import BadUsage

_Command = Callable[..., None]


def seconds(text: str) -> float:
    """The parser of an option that takes a duration."""
    from stretto.compose.durations import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise BadParameter(str(error)) from None


def timeout(help: str) -> Any:
    """`--timeout`, whose end means something else to each command."""
    return Option("--timeout", metavar="DURATION", parser=seconds, help=help)


def check_writable(path: Path) -> None:
    """Call it before the work, so that its result is not lost after it."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise BadUsage(f"{path}: Cannot write there. Name a file in a folder that exists.")


def including(shared: Callable[..., Any]) -> Callable[[_Command], _Command]:
    """Give a command the parameters of `shared`, whose result becomes its first argument."""

    def decorate(command: _Command) -> _Command:
        common = signature(shared).parameters
        _, *own = signature(command).parameters.values()

        @wraps(command)
        def joined(**given: Any) -> None:
            command(shared(**{name: given.pop(name) for name in common}), **given)

        # All by keyword, so that one with a default may come before one without.
        parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*common.values(), *own)]
        joined.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        joined.__annotations__ = {one.name: one.annotation for one in parameters}
        return joined

    return decorate


_FLOW = Argument(metavar="FLOW", help="A YAML, JSON or OSOP file, or a function: skills.py:NAME.")
Flow = Annotated[Path, _FLOW]
#: For a command that may be given a Celery app in its place.
FlowOrApp = Annotated[Path | None, _FLOW]
Url = Annotated[
    str | None,
    Option(
        "--url",
        metavar="URL",
        help="The Redis, in place of STRETTO_URL. For a client's commands, it may be the API.",
    ),
]
Skills = Annotated[
    list[str] | None,
    Option(
        "--skills",
        "-s",
        metavar="SKILLS",
        help="A .py file or a module name. It may repeat. By default, the setting `skills`.",
    ),
]
App = Annotated[
    str | None,
    Option("--app", "-A", metavar="APP", help="A Celery app, named as for `celery -A`."),
]
#: What follows the first name in `-s a.py b.py`, which is also how a shell expands `-s *.py`.
MoreSkills = Annotated[list[str] | None, Argument(hidden=True, metavar="SKILLS")]

LogLevel = Annotated[
    str | None,
    Option(
        "--log-level",
        metavar="LEVEL",
        help="What workers log: debug, info, warning, error or critical.",
    ),
]

Reload = Annotated[
    bool, Option("--reload", help="Restart the workers when the project's code changes.")
]

AtStep = Annotated[str | None, Option("--at", metavar="STEP", help="A step's id or path.")]

Timeout = Annotated[float | None, timeout("Cancel the run after, say, 30s or 5m.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
#: For output that is always JSON. The flag is taken so that a script can pass it to any command.
AlwaysJson = Annotated[bool, Option("--json", hidden=True)]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Print a failed skill's traceback.")]
