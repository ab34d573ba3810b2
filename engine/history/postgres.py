"""A PostgreSQL connection that gives up on a server which has stopped answering.

A keeper holds up its worker's forks while it copies, so it must never wait without end. The
server's own timeouts do not help when the server is frozen, or the way to it is cut.
"""

from typing import Any

import psycopg

#: Seconds to connect, unless the URL has a `connect_timeout`, and to wait for any one reply.
CONNECT_TIMEOUT = 5
REPLY_TIMEOUT = 30.0


class _Impatient(psycopg.Connection[Any]):
    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or REPLY_TIMEOUT)
        except psycopg.errors._WaitTimeout:
            self.close()
            raise psycopg.OperationalError(f"no reply in {REPLY_TIMEOUT:g} s") from None


def connect(_: object, __: object, arguments: list[Any], options: dict[str, Any]) -> Any:
    """For SQLAlchemy's `do_connect` event."""
    return _Impatient.connect(*arguments, **{"connect_timeout": CONNECT_TIMEOUT, **options})
