"""What a run is submitted with, checked as far as it can be without a server."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias

from stretto.compose.bundle import Source
from stretto.compose.catalog import DEFAULT_TENANT as DEFAULT_TENANT
from stretto.compose.catalog import Deployment
from stretto.compose.durations import parse_wait
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.labels import Labels, as_labels
from stretto.engine.client.trace import current_trace
from stretto.engine.ledger.records import MAX_PRIORITY, Allowance, Firing, millis
from stretto.skills.options import Duration
from stretto.skills.values import plain

Moment: TypeAlias = datetime | Duration

_MAX_NAME = 512
NAME_RULE = f"Use printable text of 1 to {_MAX_NAME} characters."
#: A number of seconds from here on, some 30 years, is a time since the epoch and not a delay.
_EPOCH_LIKE = 10**9


class Published(str):
    """The name of a workflow function, which is never taken for that of a file."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Order:
    """What a run is submitted with. Making one raises `InvalidInput`."""

    workflow: Source | Deployment
    inputs: Mapping[str, Any] | None
    tenant: str
    permissions: list[str]
    key: str | None = None
    at: Moment | None = None
    priority: int = 0
    allowance: Allowance | None = None
    #: The submitter's W3C trace headers. By default, those of the span that is current.
    trace: Mapping[str, str] = field(default_factory=current_trace)
    #: For a scheduled run.
    firing: Firing | None = None
    labels: Labels = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_name("tenant", self.tenant)
        if self.key is not None:
            check_name("key", self.key)
        if type(self.priority) is not int or not 0 <= self.priority <= MAX_PRIORITY:
            fix = f"Use a whole number from 0 to {MAX_PRIORITY}. Higher goes first."
            raise InvalidInput([Problem(f"{self.priority!r:.80} cannot be a priority.", fix)])
        self.start()
        try:
            object.__setattr__(self, "labels", as_labels(self.labels))
        except ValueError as error:
            raise InvalidInput([Problem(str(error))]) from None

    def start(self) -> tuple[int | None, int | None]:
        """A time or a delay in milliseconds, or neither."""
        try:
            when = None if self.at is None else parse_wait(self.at)
        except ValueError as error:
            raise InvalidInput([Problem(f"Cannot start the run then. {error}")]) from None
        if isinstance(when, datetime):
            return millis(when.timestamp()), None
        if when and when >= 10 * _EPOCH_LIKE:
            cause = f"A start at {when:g} seconds is centuries away."
            raise InvalidInput([Problem(cause, "Give seconds, and not milliseconds.")])
        if not when:
            return None, None
        return (millis(when), None) if when >= _EPOCH_LIKE else (None, millis(when))


def granted(permissions: Iterable[str]) -> list[str]:
    return sorted({permissions} if isinstance(permissions, str) else set(map(str, permissions)))


def is_name(name: Any) -> bool:
    return isinstance(name, str) and 0 < len(name) <= _MAX_NAME and name.isprintable()


def check_name(what: str, name: Any) -> None:
    if not is_name(name):
        raise InvalidInput([Problem(f"{name!r:.80} cannot be a run's {what}.", NAME_RULE)])


def as_json(values: Mapping[str, Any], noun: str = "input") -> dict[str, Any]:
    converted, problems = {}, []
    for name, value in values.items():
        try:
            plain(str(name))  # Not every name can be stored either.
            converted[name] = plain(value)
        except ValueError as error:
            problems.append(Problem(f"The {noun} {name!r} cannot be stored: {error}."))
    if problems:
        raise InvalidInput(problems)
    return converted
