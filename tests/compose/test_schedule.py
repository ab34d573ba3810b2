"""Cron times, across daylight saving."""

from datetime import UTC, datetime

import pytest

from stretto.compose.check import prepare
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.schedule import Schedule


def firings(cron, start, count):
    """In New York, given and shown in UTC."""
    time, found = datetime.fromisoformat(f"{start}Z").timestamp(), []
    for _ in range(count):
        time = Schedule(cron, "America/New_York").after(time)
        found.append(datetime.fromtimestamp(time, UTC).strftime("%d %H:%M"))
    return found


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 9 * * *", "2027-03-13T00:00", ["13 14:00", "14 13:00"]),
        ("30 2 * * *", "2027-03-13T00:00", ["13 07:30", "14 07:00", "15 06:30"]),
        ("30 1 * * *", "2027-11-06T00:00", ["06 05:30", "07 05:30", "08 06:30"]),
        ("30 1 * * *", "2027-11-07T06:10", ["08 06:30"]),
        ("@hourly", "2027-11-07T04:30", ["07 05:00", "07 06:00", "07 07:00"]),
    ],
    ids=["same wall time", "skipped", "repeated", "from the repeated hour", "hourly"],
)
def test_daylight_saving(cron, start, expected):
    assert firings(cron, start, len(expected)) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"schedule": {"cron": "61 * * * *"}}, "is not a cron time: bad minute"),
        ({"schedule": {"cron": "0 0 30 2 *"}}, "is not a cron time"),
        ({"schedule": {"cron": "@daily", "timezone": "Europe/Pariss"}}, "Europe/Paris'"),
        ({"schedule": {"cron": "@daily", "timezone": "../etc"}}, "Unknown time zone"),
        ({"schedule": {"cron": "@daily", "overlap": "no"}}, "skip, wait, replace or allow"),
        ({"schedule": {"cron": "@daily"}, "inputs": {"day": "string"}}, "Give the input a default"),
        ({"concurrency": {"key": "${user}"}, "inputs": {}}, "sees only the inputs"),
        ({"concurrency": {"max": 0}}, "1 or more"),
    ],
)
def test_a_bad_schedule_or_key_is_refused(keys, message):
    with pytest.raises(InvalidWorkflow, match=message):
        prepare({"steps": [], **keys}, None, base=None)
