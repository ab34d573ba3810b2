"""When a deployed workflow starts by itself."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from stretto.compose.cron import BOTH_DAYS, Cron

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_INTERVAL = re.compile(r"(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})m)?(?:(\d{1,8})s)?", re.ASCII)
#: Phrases in cronsim's descriptions that mislead or read badly, and their replacements.
_WORDING = [
    (" and on ", ", and also on "),
    (r"([2-5]1)th", r"\1st"),
    (r"([2-5]2)th", r"\1nd"),
    (r"([2-5]3)th", r"\1rd"),
]


@dataclass(frozen=True, slots=True)
class Schedule:
    """Its methods raise `ValueError` if `cron` cannot be read."""

    cron: str
    timezone: str = "UTC"
    #: What a firing does while the last one's run is still going.
    overlap: str = "skip"

    @property
    def interval(self) -> int | None:
        """The seconds of `@every` or `@after`, if that is what it is."""
        word, *rest = self.cron.lower().split() or [""]
        if word not in ("@every", "@after"):
            return None
        found = _INTERVAL.fullmatch("".join(rest))
        counts = map(int, found.groups("0") if found else ())
        if seconds := sum(n * size for n, size in zip(counts, _UNITS.values(), strict=False)):
            return seconds
        raise ValueError(f"`{word}` takes whole days, hours, minutes or seconds, such as 1h30m")

    def after(self, seconds: float) -> float | None:
        """The first firing after a time, both in epoch seconds.

        As in Debian's cron, a fixed time that the clocks skip fires when they have jumped, and one
        that they repeat fires once.
        """
        if interval := self.interval:
            return seconds + interval if self.drifts else (seconds // interval + 1) * interval
        cron = Cron.written(self.cron).plain()
        # From a minute ago, since the present minute may have seconds to come.
        start = datetime.fromtimestamp(seconds - 60, UTC).astimezone(ZoneInfo(self.timezone))
        offsets = sorted(_simulate(cron, start).seconds)
        # cronsim minds daylight saving only with five fields, so the seconds are added here.
        minutes = _simulate(cron[1:], start)
        times = (minute.timestamp() + offset for minute in minutes for offset in offsets)
        # In an hour that repeats, the next time on the wall may be one that has passed.
        return next((time for time in times if time > seconds), None)

    def following(self, due: float, now: float) -> float | None:
        """After a firing that fell due then. Any number of missed times fire once."""
        punctual = self.drifts and self.after(due)
        return punctual if punctual and punctual > now else self.after(now)

    def latest(self, due: float, now: float) -> float:
        """The last of the times that have come, of which `due` is the first."""
        if self.drifts and (interval := self.interval):
            return due + (now - due) // interval * interval
        seconds = range(int(due), int(now) + 1)
        return seconds[bisect(seconds, now, key=lambda second: self.after(second) or now + 1)]

    @property
    def drifts(self) -> bool:
        """Whether it counts from its last firing, as beat does, and not from the epoch."""
        return self.cron.lower().startswith("@after")

    def times(self, seconds: float) -> Iterator[datetime]:
        """The firings after a time, in the schedule's own zone."""
        while following := self.after(seconds):
            yield self.local(seconds := following)

    def local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, ZoneInfo(self.timezone))

    def in_words(self) -> str:
        if interval := self.interval:
            return f"Every {_length(interval)}{', counted from its last start' * self.drifts}"
        cron = Cron.written(self.cron).plain()
        read = _simulate(cron, datetime.now(UTC))
        cron = cron._replace(
            second=_spelt_out(cron.second, read.seconds, 60),
            minute=_spelt_out(cron.minute, read.minutes, 60),
            hour=_spelt_out(cron.hour, read.hours, 24),
        )
        words = _simulate(cron, datetime.now(UTC)).explain()
        if cron.wants_both_days:
            words = words.replace(" and on ", ", if that is a ")
        for theirs, ours in _WORDING:
            words = re.sub(theirs, ours, words)
        return f"{words} ({self.timezone})"


def _simulate(fields: tuple[str, ...], start: datetime) -> CronSim:
    *others, weekday = fields
    try:
        simulation = CronSim(" ".join([*others, weekday.removeprefix(BOTH_DAYS)]), start)
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
    simulation.day_and |= weekday.startswith(BOTH_DAYS)
    return simulation


def _spelt_out(text: str, values: set[int], size: int) -> str:
    """`*/45` as `0,45`. A step that does not divide the hour or the day leaves a shorter gap."""
    steps = map(int, re.findall(r"/(\d+)", text))
    even = all(size % step == 0 and step < size for step in steps)
    return text if even else ",".join(map(str, sorted(values)))


def _length(seconds: int) -> str:
    parts = []
    for unit, size in _UNITS.items():
        count, seconds = divmod(seconds, size)
        parts += [f"{count} {unit}{'s' * (count > 1)}"] if count else []
    return " ".join(parts)
