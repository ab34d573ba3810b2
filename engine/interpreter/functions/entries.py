"""The entries of a *transcript*: what a workflow function has asked for and been told, in order.

A step is named in them by its *segment*, such as `@reserve[0]`, which is part of its path.
"""

import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, get_args
from urllib.parse import quote, unquote

from stretto.engine.ledger.records import dump, parse
from stretto.engine.ledger.values import Ref

SLEEP, ASK, RECEIVE, RUN, UNDO = "flow.sleep", "flow.ask", "flow.receive", "flow.run", "flow.undo"
#: Before the name of a step that cleans up after the run was stopped.
CLEANUP = "!"


class Began(NamedTuple):
    """Always the first. Times are in milliseconds."""

    time: int
    inputs: dict[str, Ref]
    #: The ID that the function sees, and the secret behind its random values.
    run: str
    seed: str
    #: The lowest number for a new segment, so that no path is used again after a restart.
    floor: int = 0
    #: How often it has restarted, and the number of its first stage since.
    restarts: int = 0
    stage: int = 0


class Started(NamedTuple):
    #: What the function knows it by.
    name: str
    turn: int
    segment: str
    #: Of its arguments.
    digest: str
    #: As in its events.
    kind: str
    id: str | None
    #: Its index in the fan-out, unless it runs in the run's own strand.
    branch: int | None
    #: Its stage and so on, as in its events.
    place: Mapping[str, int]
    #: Only for people to read, and so without secrets.
    arguments: Ref
    #: Whether it was asked for in an `except` or a `finally`.
    handling: bool = False
    #: In a fork: the work is the original's, so the fork never undoes it.
    borrowed: bool = False
    #: If a fork goes on from here: its own `run` and `seed`, which apply from then on.
    fork: Sequence[str] = ()


class Ended(NamedTuple):
    segment: str
    time: int
    result: Ref | None
    failure: dict[str, Any] | None = None


class Received(NamedTuple):
    """A signal belongs to its name, and not to the step that took it, which may be cancelled."""

    segment: str
    time: int
    result: Ref


class Dropped(NamedTuple):
    """The function no longer waits for a step, which has been told to stop."""

    segment: str


class Gone(NamedTuple):
    """A step that was dropped has stopped, with no outcome."""

    segment: str
    time: int


class Registered(NamedTuple):
    """An undo."""

    name: str
    turn: int
    segment: str
    #: The segments of the steps that it reverses. None for the same as the undo before.
    reverses: Sequence[str] | None
    arguments: Ref


class Stopped(NamedTuple):
    """The run was cancelled, or a limit is spent. All open steps have stopped."""

    time: int
    failure: dict[str, Any]
    #: Whether the function gets no chance to clean up.
    final: bool = False


class Failed(NamedTuple):
    """The function has raised, because of these steps. A retry takes them again."""

    causes: Sequence[str]


class Resumed(NamedTuple):
    """A retry or a fork goes on from here."""

    time: int
    floor: int
    #: The names of the timers and timeouts that had passed, and are to be waited for again.
    passed: Sequence[str] = ()


class Earlier(NamedTuple):
    """A step of an earlier try, which lends its segment to a step with the same arguments.

    That so has the same `ctx.key`, and the memo that says whether to reuse its result.
    """

    name: str
    segment: str
    digest: str
    #: Whether its work stands, and so must not be done again with other arguments.
    stands: bool
    borrowed: bool = False
    fork: Sequence[str] = ()


TranscriptEntry: TypeAlias = (
    Began
    | Started
    | Ended
    | Received
    | Dropped
    | Gone
    | Registered
    | Stopped
    | Failed
    | Resumed
    | Earlier
)
#: An entry is stored as the place of its type among those, and then its fields.
_TYPES = get_args(TranscriptEntry)
_TAGS = {kind: place for place, kind in enumerate(_TYPES)}


def dump_entry(entry: TranscriptEntry) -> str:
    return dump([_TAGS[type(entry)], *entry])


def parse_entry(text: str) -> TranscriptEntry:
    tag, *fields = parse(text)
    entry: TranscriptEntry = _TYPES[tag](*fields)
    return entry


def digest_of(arguments: str) -> str:
    return hashlib.blake2b(arguments.encode(), digest_size=8).hexdigest()


@lru_cache(maxsize=1024)
def is_wait(name: str) -> bool:
    """Whether a step of this name does no work."""
    return name.removeprefix(CLEANUP).partition(":")[0] in (SLEEP, ASK, RECEIVE)


@lru_cache(maxsize=1024)
def stem_of(name: str) -> str:
    """A segment without its number. A timer's length is in its name, but not in its path."""
    if name.removeprefix(CLEANUP).startswith(SLEEP):
        name = name.partition(":")[0]
    return f"@{quote(name, safe=':!')}"


def name_in(segment: str) -> str:
    return unquote(segment[1:].rpartition("[")[0]).removeprefix(CLEANUP)
