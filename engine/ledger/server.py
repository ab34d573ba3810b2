"""The Redis server itself: whether it answers, what it is, and whether it has kept our writes."""

from contextlib import suppress
from typing import Any

import redis

from stretto.engine.errors import RedisRefused
from stretto.engine.ledger.connection import Connection, key

#: Milliseconds. With `appendfsync everysec`, a write is on disk within two seconds.
_PATIENCE = 2500
#: The share of `maxmemory` above which ended runs make room.
_SHORT = 0.8


class ServerInfo:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def ping(self) -> None:
        self._connection.do(lambda redis: redis.ping())

    def time(self) -> float:
        return self._connection.time()

    def info(self) -> dict[str, Any]:
        """What INFO gives, which `flaws.py` judges."""
        return dict(self._connection.do(lambda redis: redis.info()))

    def is_short_of_memory(self) -> bool:
        with suppress(RedisRefused):  # By fakeredis, which has no limit.
            memory = self._connection.do(lambda redis: redis.info("memory"))
            return bool(0 < _SHORT * memory.get("maxmemory", 0) < memory["used_memory"])
        return False

    def secure(self) -> bool:
        """Whether all writes so far are as safe as this server can make them. If not, ask again."""
        return self._connection.do(_secure)


def _secure(client: Any) -> bool:
    try:
        info = client.info()
    except redis.ResponseError:  # fakeredis, which keeps nothing.
        return True
    listed = (about for name, about in info.items() if name.startswith("slave"))
    replicas = sum(isinstance(one, dict) and one.get("state") == "online" for one in listed)
    policy = _fsync_policy(client) if info.get("aof_enabled") else "no"
    if not replicas and policy == "no":
        return True
    # Each command waits for its own connection's last write, and so for all that came before it.
    pipeline = client.pipeline(transaction=False).set(key("secured"), 1, px=_PATIENCE)
    pipeline.execute_command("WAIT", replicas, _PATIENCE)
    if policy != "no":
        pipeline.execute_command("WAITAOF", 1, 0, _PATIENCE)
    written, copies, *synced = pipeline.execute(raise_on_error=False)
    if isinstance(written, Exception):
        raise written
    # An error here is from a server that lacks the command, as before 7.2, or forbids it.
    copied = isinstance(copies, Exception) or copies >= replicas
    # If the policy is unknown it may be `no`, under which a longer wait would never end.
    return copied and all(isinstance(one, Exception) or one[0] or not policy for one in synced)


def _fsync_policy(client: Any) -> str | None:
    with suppress(redis.ResponseError):  # Managed servers forbid CONFIG.
        return str(client.config_get("appendfsync").get("appendfsync", "")) or None
    return None
