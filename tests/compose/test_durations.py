from datetime import UTC, datetime, timedelta

import pytest

from stretto.compose.durations import parse_duration, parse_wait


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (0, 0),
        (1.5, 1.5),
        ("45", 45),
        ("250ms", 0.25),
        ("30 s", 30),
        ("1.5m", 90),
        ("2h", 7200),
        ("7d", 604_800),
        (timedelta(minutes=2), 120),
    ],
)
def test_a_duration_is_read_as_seconds(value, seconds):
    assert parse_duration(value) == parse_wait(value) == seconds


@pytest.mark.parametrize("value", [-1, True, None, "", "5M", "1h30m", float("nan"), 10**400, []])
def test_a_bad_duration_names_the_fix(value):
    with pytest.raises(ValueError, match="250ms, 30s"):
        parse_duration(value)


@pytest.mark.parametrize("value", ["2030-01-01T09:00:00Z", "2030-01-01 11:00+02:00"])
def test_a_wait_may_be_a_time(value):
    assert parse_wait(value) == datetime(2030, 1, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize("value", ["2030-01-01", "2030-01-01T00:00", datetime(2030, 1, 1)])
def test_a_time_needs_a_zone(value):
    with pytest.raises(ValueError, match="Write 2030-01-01T00:00:00Z"):
        parse_wait(value)
