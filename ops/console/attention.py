"""How many runs need attention, for the banner."""

import time

from stretto.engine.client.selection import Selection
from stretto.ops.api.service.runs import RunService

MOST_COUNTED = 100
#: A count is reused for so many times what it took, if that comes to a second or more.
_REST = 20


class AttentionCounts:
    """One for the server, since a count reads every run that needs attention, in all tenants."""

    def __init__(self) -> None:
        self._counts: dict[str | None, tuple[float, int]] = {}

    def of(self, runs: RunService, tenant: str | None) -> int:
        """The submitted runs, up to one more than `MOST_COUNTED`. It blocks."""
        began = time.monotonic()
        good_until, count = self._counts.get(tenant, (0, 0))
        if began >= good_until:
            needy = Selection(tenant, parent="", attention=True)
            count = len(runs.latest(needy, None, MOST_COUNTED + 1).items)
            rest = _REST * (time.monotonic() - began)
            self._counts[tenant] = began + rest if rest >= 1 else 0, count
        return count
