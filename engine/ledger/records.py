"""What the ledger's script and Python tell each other."""

import json
from collections.abc import Callable, Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields
from enum import IntEnum
from functools import cache
from hashlib import blake2b
from itertools import compress
from operator import attrgetter
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from pydantic_core import from_json, to_json

from stretto.compose.errors import StrettoError

#: The version of the catalog, and of runs' pinned definitions.
FORMAT = 1
#: The version of a deployed workflow. From 2, it says which of its definitions are `strict`.
DEPLOYMENT_FORMAT = 2
#: The version of a run's own records. From 2, values may have tags.
RUN_FORMAT = 2
CONTROL = "control"
MAX_PRIORITY = 10
UNITS = ("tokens", "usd")
#: Dollars are counted in billionths, so that sums are exact.
NANO = 10**9


def dump(value: Any) -> str:
    """JSON for the ledger. The slower encoder takes over for deep nesting and broken text."""
    try:
        return to_json(value).decode()
    except ValueError:
        return json.dumps(value, separators=(",", ":"), default=asdict)


def dump_fields(record: Any) -> str:
    """A dataclass with slots, without those that are empty."""
    names = record.__slots__
    values = _getter(names)(record)
    return dump(dict(compress(zip(names, values, strict=True), values))) if any(values) else "{}"


@cache
def _getter(names: tuple[str, ...]) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*names)


def parse(text: str) -> Any:
    try:
        return from_json(text)
    except (TypeError, ValueError):
        return json.loads(text)


def millis(seconds: float) -> int:
    # Capped at about 300 years, so that a sum with the clock stays an exact integer in Lua.
    return round(min(seconds, 1e10) * 1000)


def nanos(usd: float) -> int:
    return round(min(usd, 1e9) * NANO)


def budget(tokens: int | None, usd: float | None) -> dict[str, int]:
    """The limits that are set, in the ledger's units."""
    limits = {"tokens": tokens, "usd": None if usd is None else nanos(usd)}
    return {unit: limit for unit, limit in limits.items() if limit is not None}


def task_id(run: str, at: str) -> str:
    return uuid_of(f"{run}/{at}")


def uuid_of(name: str) -> str:
    """Shaped as a UUID, which Celery's tools and any service's idempotency header take."""
    text = blake2b(name.encode(), digest_size=16).hexdigest()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"


def digest_name(value: Any) -> str:
    """For a counter's key, which outlives runs and so must not hold their data."""
    return blake2b(dump(value).encode(), digest_size=12).hexdigest()


def identity(path: str, generation: int) -> str:
    """The same for every attempt of a step, but not after it has been undone."""
    return f"{path}~{generation}" if generation else path


class NewerFormat(StrettoError):
    """Something was stored by a later version of Stretto."""


class Freedom(IntEnum):
    """Which limits a step is free of."""

    NONE = 0
    TIME_AND_STEPS = 1
    ALL = 2


class Allowance(TypedDict):
    """A quota that the runs of one API key share. `per` is in seconds."""

    key: str
    tokens: int | None
    usd: float | None
    per: float


class Graft(TypedDict):
    """Where the graph step `at` goes on from, and the ref of an update to its state."""

    at: str
    home: str
    namespace: str
    checkpoint: str
    update: str


class Memo(TypedDict, total=False):
    """What a position came to, before a retry or in the run that was forked."""

    #: Whether that stands: it has a `result` or a `failure`, or else its plan is stored.
    settled: bool
    result: str
    writes: dict[str, list[str]]
    spread: bool
    failure: dict[str, Any]
    #: What its expressions saw as `run`.
    reading: dict[str, Any]
    #: The `names` of its arguments, and a `digest` of their values.
    given: dict[str, Any]
    attempts: int
    #: In a fork: the work is the original's, so the fork never undoes it.
    borrowed: bool
    #: How many times it has been undone.
    generation: int


@dataclass(frozen=True, slots=True)
class Header:
    """What never changes about a run."""

    id: str
    program: str
    flow: str
    tenant: str
    permissions: list[str]
    #: For this run and its ancestors, outermost first: the ID, and the limit of each unit.
    budgets: list[tuple[str, dict[str, int]]]
    max_depth: int
    max_calls: int
    max_repeats: int
    # A child takes the rest from the step that called it.
    #: Each ancestor's ID, the path in it that leads here, and whether that is in its fallback.
    lineage: list[tuple[str, str, bool]] = field(default_factory=list)
    depth: int = 0
    chooser: tuple[str, str] | None = None
    undoing: bool = False
    #: That of the `call` step, in seconds.
    timeout: float | None = None
    priority: int = 0
    #: The API key that it was submitted with, if that has a quota.
    allowance: Allowance | None = None
    #: The W3C `traceparent` of its submitter, and any `tracestate`.
    trace: dict[str, str] = field(default_factory=dict)
    #: How many times the run has been retried.
    round: int = 0
    #: For a fork: by the path of a step, the state keys that are set once it has ended.
    patches: dict[str, dict[str, str]] = field(default_factory=dict)
    #: For a fork from a graph's checkpoint.
    graft: Graft | None = None
    #: The limit `calls`, if it was written. Only then does it bound another library's agent.
    max_tool_calls: int | None = None
    #: For the steps of a `flow.run`: the run whose signals they receive.
    mailbox: str | None = None
    #: The time of a schedule that it is for, as ISO text in that one's zone.
    scheduled_at: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    #: Whether this retry also repeats the items that an `each` tolerated.
    repeats_tolerated: bool = False
    format: int = RUN_FORMAT

    @property
    def family(self) -> str:
        """The ID of the run that was submitted."""
        return self.budgets[0][0]

    def dump(self) -> str:
        """Without the optional fields that are empty, which most are."""
        values = ((name, getattr(self, name)) for name in _DEFAULTS)
        return dump({name: one for name, one in values if one or one != _DEFAULTS[name]})

    @classmethod
    def parse(cls, text: str) -> "Header":
        stored = parse(text)
        if stored["format"] > RUN_FORMAT:
            raise NewerFormat("This run was stored by a newer Stretto. Upgrade this one.")
        return cls(**stored)


_DEFAULTS = {
    one.name: one.default if one.default_factory is MISSING else one.default_factory()
    for one in fields(Header)
}


class Due(NamedTuple):
    """A step that needs a message."""

    run: str
    strand: str
    at: str
    pool: str


class Fence(NamedTuple):
    """Proves a claim: the ledger refuses it once the strand has moved, or has another holder."""

    run: str
    strand: str
    at: str
    holder: str

    def request(self) -> dict[str, Any]:
        return {"run": self.run, "strand": self.strand, "at": self.at, "holder": self.holder}


@dataclass(slots=True)
class Claim:
    """The right to take one step."""

    strand: str
    at: str
    attempt: int
    cursor: str
    #: For a branch: the strand that waits for it, and its place among its siblings.
    parent: str = ""
    index: int = 0
    #: Milliseconds spent in the queue.
    waited: int = 0
    #: Whether the strand has yet to commit anything.
    fresh: bool = False
    #: How many times a worker went away while it held this step, and how many without warning.
    lost: int = 0
    crashes: int = 0
    #: `timeout` if the last attempt was killed, `killer` if the step is blamed for its losses.
    verdict: str | None = None
    #: The tokens and dollars of an attempt that was killed at its timeout.
    spent: dict[str, float] | None = None
    #: `cancelled` or `time`, if the strand must unwind.
    stop: str | None = None
    #: The run whose `steps` limit refused this one.
    exhausted: str | None = None
    #: A child run's ID, its status, and its output or failure, with spaces between.
    returned: str | None = None
    #: For a `receive`: the ref of the next signal, if one has come.
    signal: str | None = None
    #: Without that: whether another step holds one of that name.
    behind: bool = False
    #: Whether an earlier start of this step has journalled any calls.
    calls: bool = False
    deadline: int | None = None
    #: A `Memo`, as text, and its generation.
    memo: str | None = None
    generation: int = 0
    #: With a run's first claim, its whole scope if that is small: fields and refs, in turn.
    inputs: Sequence[str] = ()
    #: For a strand that steers a fan-out: its `FanNews`, if that is short.
    news: Any = None
    #: The permit, if the step's budgets were reserved along with the claim.
    reserved: str | None = None

    @property
    def identity(self) -> str:
        return identity(self.at, self.generation)


class Target(TypedDict):
    """What the ledger must know of a strand's next position."""

    at: str
    pool: str
    #: The data of the `running` event, if it has one.
    label: NotRequired[str]
    #: Whether it counts towards the limit `steps`. An `exempt` one is not stopped by that.
    counts: NotRequired[bool | Literal["exempt"]]
    #: For a `receive`: the run whose signals it takes, and their name.
    receives: NotRequired[tuple[str, str]]


class DueTime(TypedDict):
    """When a schedule fell due, and when it is `next` due. Both are in milliseconds."""

    time: float
    next: int | Literal[False]
    overlap: str


class Firing(TypedDict):
    """Which of a schedule's times a run is for, in milliseconds and as ISO text."""

    name: str
    cause: Literal["schedule", "trigger", "backfill"]
    time: int
    scheduled_at: str
    #: Whether it must not overlap the schedule's other runs.
    alone: bool
    #: If the cause is `schedule`.
    due: DueTime | Literal[False]


class Stale(BaseException):
    """The claim has been taken away. Not an `Exception`, so that no skill or guard swallows it."""
