"""Waits for the runs that have just ended, which workers copy to history a moment later."""

import time
from contextlib import closing, suppress

from redis import RedisError

from stretto.engine.errors import InvalidSettings, Unreachable
from stretto.engine.ledger.connection import Ledger, key
from stretto.engine.ledger.runs import served_pools
from stretto.engine.settings import Settings

#: Seconds. A busy worker puts its copying off for five at most.
PATIENCE = 10
#: The runs that are waited for: the latest, since the oldest are copied first.
_MOST = 1000
_POLL = 0.05


def await_copies(settings: Settings) -> int:
    """Return how many ended runs are still not in history. Without a Redis, none is known of."""
    # The URL may also be that of an HTTP API.
    with (
        suppress(Unreachable, InvalidSettings, RedisError),
        closing(Ledger(settings.redis_url(), 0)) as ledger,
    ):
        name, deadline = key("unarchived"), time.monotonic() + PATIENCE
        ids = ledger.do(lambda client: client.zrange(name, -_MOST, -1))
        while ids and any(ledger.do(lambda client: client.zmscore(name, ids))):
            if time.monotonic() > deadline or not served_pools(ledger, settings.lease):
                return int(ledger.do(lambda client: client.zcard(name)))
            time.sleep(_POLL)
    return 0
