"""What the HTTP API and its client must agree on, beyond the views."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from stretto.compose.errors import InvalidInput, InvalidWorkflow, StrettoError
from stretto.engine.client.views import Question, RunInfo
from stretto.engine.errors import (
    CannotDelete,
    CannotRewind,
    InvalidAnswer,
    KeyNotFound,
    RunNotFound,
    SignalRefused,
    StepNotFound,
    Unreachable,
)

MAX_REQUEST_BYTES = 32 * 2**20
TOO_LARGE = f"The request is over the limit of {MAX_REQUEST_BYTES >> 20} MiB."
#: The most items on a page of a list, and on one of steps, which costs as much as all before it.
MAX_PAGE, MAX_STEPS_PAGE = 1000, 100_000
#: After this many quiet seconds, an event stream says that it is still there.
HEARTBEAT = 10.0
#: The most seconds for which a request waits for a run.
LONGEST_WAIT = 300
#: Seconds for which an event token lasts by default, and at most.
TOKEN_LIFETIME, MAX_TOKEN_LIFETIME = 900, 3600
#: A problem document's `type` is this and a name.
PROBLEM_TYPE = "urn:stretto:problem:"
#: What an API key can look like, which is what a header can carry.
KEY_PATTERN = re.compile(r"[!-~]+")


class AccessDenied(StrettoError):
    """The API key is missing, unknown or revoked, or does not allow the request."""


class Kind(NamedTuple):
    """A type of problem document."""

    name: str
    status: int
    title: str


#: The errors that arrive as they were raised.
KINDS: dict[type[StrettoError], Kind] = {
    InvalidWorkflow: Kind("invalid-workflow", 422, "The workflow is not valid"),
    InvalidInput: Kind("invalid-input", 422, "The input is not valid"),
    InvalidAnswer: Kind("invalid-answer", 422, "The answer is not valid"),
    SignalRefused: Kind("signal-refused", 422, "The signal is refused"),
    RunNotFound: Kind("run-not-found", 404, "There is no such run"),
    StepNotFound: Kind("step-not-found", 404, "There is no such step"),
    KeyNotFound: Kind("key-not-found", 404, "There is no such key"),
    CannotRewind: Kind("cannot-rewind", 409, "The run cannot be retried or forked"),
    CannotDelete: Kind("cannot-delete", 409, "The run cannot be deleted"),
    AccessDenied: Kind("access-denied", 403, "Access is denied"),
    Unreachable: Kind("unavailable", 503, "The service is unavailable"),
}


@dataclass(frozen=True, slots=True)
class RunDocument(RunInfo):
    """A run. `output` is null until it has succeeded, and `questions` are those that are open."""

    output: Any
    #: As in a submission: where `output` has a decimal, a time, or bytes, which it shows as base64.
    types: Sequence[Sequence[str | int]]
    questions: Sequence[Question]
    #: The time of a schedule that it is for, in that one's zone.
    scheduled_at: str | None
