"""What tenants keep apart from any run: cached results, and `ctx.store`."""

from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.records import RUN_FORMAT, millis
from stretto.engine.ledger.values import INLINE_BYTES


class ResultCache:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, tenant: str, digest: str) -> str | None:
        text: str | None = self._connection.do(lambda redis: redis.get(_cached(tenant, digest)))
        return text

    def put(self, tenant: str, digest: str, text: str, seconds: float, family: str) -> None:
        """`family` is the submitted run that made it, and with which it is erased."""
        name, lifetime = _cached(tenant, digest), max(1, millis(seconds))
        is_small = len(text) <= INLINE_BYTES
        request = {"name": name, "lifetime": lifetime, "family": family, "text": is_small and text}
        if "erased" not in self._connection.ask("cache", request) and not is_small:
            self._connection.do(lambda redis: redis.set(name, text, px=lifetime))


def _cached(tenant: str, digest: str) -> str:
    return key("cache", f"{RUN_FORMAT}:{digest}:{tenant}")


class TenantStores:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, tenant: str, name: str) -> str | None:
        text: str | None = self._connection.do(lambda redis: redis.hget(key("store", tenant), name))
        return text

    def names(self, tenant: str) -> list[str]:
        return list(self._connection.do(lambda redis: redis.hkeys(key("store", tenant))))

    def count(self, tenant: str) -> int:
        return int(self._connection.do(lambda redis: redis.hlen(key("store", tenant))))

    def put(self, tenant: str, name: str, text: str) -> None:
        self._connection.change("swap", {"tenant": tenant, "name": name, "text": text})

    def swap(self, tenant: str, name: str, old: str | None, new: str | None) -> bool:
        """Write, provided that it still has the old text. None stands for no value."""
        request = {"tenant": tenant, "name": name, "expected": old or False, "text": new or False}
        return "swapped" in self._connection.change("swap", request)
