"""What a run's steps have logged and printed, as a client is given it."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class LogLine:
    """A record, which may have several lines of text, or a printed line."""

    #: It counts the run's lines from 1. Give the last as `after`, for those that follow.
    number: int
    time: datetime
    #: Its path.
    step: str
    attempt: int
    #: The step's own, or one that this has called.
    skill: str
    #: `stdout`, `stderr` or a logger's name. `stretto` says that lines are left out.
    source: str
    #: Such as `info`. None for a printed line.
    level: str | None
    message: str
    traceback: str
