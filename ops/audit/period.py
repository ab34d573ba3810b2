"""The times that a report covers and compares."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from stretto.compose.durations import parse_past
from stretto.compose.errors import StrettoError

WEEK = timedelta(days=7)
_EPOCH = datetime.fromtimestamp(0, UTC)


class InvalidPeriod(StrettoError):
    """A time cannot be read, or a period ends before it begins."""


def parse_time(text: str) -> datetime:
    """A duration ago, a date or an ISO time. Without a zone it is local."""
    try:
        return parse_past(text)
    except ValueError as error:
        raise InvalidPeriod(str(error)) from None


@dataclass(frozen=True, slots=True)
class Periods:
    """The two that are compared: from `before` to `recent`, and from there to `end`."""

    before: datetime
    recent: datetime
    end: datetime

    @classmethod
    def of(cls, since: datetime | None, until: datetime | None) -> "Periods":
        now = datetime.now(UTC)
        if since and since >= (until or now):
            raise InvalidPeriod(
                f"The period would begin at {iso(since)} and end at {iso(until or now)}. "
                "Give an earlier `since`."
            )
        # Nothing has ended before 1970, and arithmetic near the year 1 overflows.
        end = max(_EPOCH, min(until or now, now))
        recent = max(_EPOCH, since) if since else end - WEEK
        end = max(end, recent)
        return cls(recent - (end - recent), recent, end)


def iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
