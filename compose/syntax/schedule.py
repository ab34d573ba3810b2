"""A workflow's `schedule`."""

import re
import time
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from stretto.compose.hints import nearest
from stretto.compose.nodes import Where
from stretto.compose.schedule import Schedule
from stretto.compose.syntax import values as v
from stretto.compose.syntax.shapes import Key, Mismatch, Record, SyntaxReader, ValueShape

_ZONED = re.compile(r"(?:CRON_)?TZ=(\S*)\s+(.*)", re.DOTALL)


def _cron(reader: SyntaxReader, value: Any, where: Where) -> tuple[str, str | None]:
    """The text, and the zone if one stands before it."""
    text, zone = v.TEXT.read(reader, value, where).replace("\t", " ").strip(), None
    if found := _ZONED.fullmatch(text):
        text, zone = found[2], _timezone(reader, found[1], where)
    try:
        if Schedule(v.NAME.read(reader, text, where)).after(time.time()) is None:
            raise ValueError("no such day ever comes")
    except ValueError as error:
        fix = (
            "Write minute, hour, day, month and weekday, as in '30 9 * * mon-fri', or an interval, "
            "as in '@every 90m'. Seconds, if any, come first."
        )
        raise Mismatch(f"{value!r} is not a cron time: {error}.", fix) from None
    return text, zone


def _timezone(reader: SyntaxReader, value: Any, where: Where) -> str:
    try:
        return ZoneInfo(v.NAME.read(reader, value, where)).key
    except (KeyError, ValueError, OSError):
        fix = nearest(value, available_timezones()) or "Write one such as Europe/Paris or UTC."
        raise Mismatch(f"Unknown time zone {value!r}.", fix) from None


def _schedule(cron: tuple[str, str | None] | None, **rest: str) -> Schedule | None:
    if cron is None:
        return None
    text, zone = cron
    if zone and (other := rest.setdefault("timezone", zone)) not in (zone, None):
        raise Mismatch(f"The schedule has two zones, {zone} and {other}.", "Remove one.")
    return Schedule(text, **rest)


SCHEDULE = Record(
    "`schedule`",
    {
        "cron": Key("cron", ValueShape(_cron, {"type": "string"}), "when it starts", required=True),
        "timezone": Key(
            "timezone",
            ValueShape(_timezone, {"type": "string"}),
            "the zone of `cron`; UTC by default",
        ),
        "overlap": Key(
            "overlap",
            v.one_of("skip", "wait", "replace", "allow"),
            "if the last run is still going: skip (the default), wait, replace or allow",
        ),
    },
).shape(_schedule)
