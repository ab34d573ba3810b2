"""When a deployed workflow starts by itself."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass(frozen=True, slots=True)
class Schedule:
    cron: str
    timezone: str = "UTC"
    #: What a firing does while the last one's run is still going.
    overlap: str = "skip"

    def after(self, seconds: float) -> float | None:
        """The first firing after a time, both in epoch seconds. Raises `ValueError`.

        As in Debian's cron, a fixed time that the clocks skip fires when they have jumped, and one
        that they repeat fires once.
        """
        start = datetime.fromtimestamp(seconds, UTC).astimezone(ZoneInfo(self.timezone))
        try:
            times = CronSim(_NAMED.get(self.cron.strip().lower(), self.cron), start)
        except CronSimError as error:
            raise ValueError(str(error)) from None
        # In an hour that repeats, the next time on the wall may be one that has passed.
        return next((time.timestamp() for time in times if time.timestamp() > seconds), None)
