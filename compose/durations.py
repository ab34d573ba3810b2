"""Durations and times, as users write them."""

import re
import sys
from datetime import UTC, datetime, timedelta, tzinfo

from stretto.compose.hints import describe

_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
DURATION_PATTERN = rf"^\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*({'|'.join(_MILLISECONDS)})?\s*$"
_DURATION = re.compile(DURATION_PATTERN)
_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d")
_EXAMPLE_TIME = "2030-01-31T09:00:00Z"


def parse_duration(value: object) -> float:
    """Return the seconds in a number, a timedelta, or text such as `250ms` or `2h`."""
    seconds: float | None = None
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    elif isinstance(value, str) and (match := _DURATION.match(value)):
        seconds = float(match[1]) * _MILLISECONDS[match[2] or "s"] / 1000
    if seconds is None or not 0 <= seconds <= sys.float_info.max:
        raise ValueError(
            f"Expected a duration, not {describe(value if seconds is None else seconds)}. "
            "Write seconds (0 or more), or a number and one unit: 250ms, 30s, 5m, 2h or 7d."
        )
    return float(seconds)


def parse_wait(value: object) -> float | datetime:
    """Return what a `sleep` waits for: a number of seconds, or a time with its zone."""
    if isinstance(value, str) and _DATE.match(value):
        try:
            value = datetime.fromisoformat(value.strip().upper())
        except ValueError:
            raise ValueError(
                f"Expected a time, not {describe(value)}. Write it like {_EXAMPLE_TIME}."
            ) from None
    if not isinstance(value, datetime):
        return parse_duration(value)
    if value.utcoffset() is None:
        written = value.isoformat()
        raise ValueError(
            f"The time {written} has no zone. Write {written}Z for UTC, or an offset like +02:00."
        )
    return value


def parse_past(text: str, zone: tzinfo | None = None) -> datetime:
    """A duration ago, a date or an ISO time. Without a zone, it is in this one or else local."""
    text = text.strip()
    try:
        # A number without a unit is more likely a year or a date than seconds.
        if text.endswith(("s", "m", "h", "d")):
            return datetime.now(UTC) - timedelta(seconds=parse_duration(text))
        time = datetime.fromisoformat(text.upper())
        return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError(
            f"Expected a time, not {describe(text)}. Write how long ago, as in 12h or 7d, "
            f"a date such as 2030-01-31, or a time such as {_EXAMPLE_TIME}."
        ) from None
