"""Turns a URL into connections, for the ledger, the broker and the chords alike.

Celery, kombu and redis-py each spell sockets, TLS and Sentinel their own way. Only this is used.
"""

from typing import Any

import redis
import redis.asyncio
from redis.connection import parse_url

from stretto.engine.errors import InvalidSettings
from stretto.engine.ledger import sentinel
from stretto.engine.settings import redacted

SCHEMES = ("redis://", "rediss://", "unix://", *sentinel.SCHEMES)


def connection_pool(url: str, **defaults: Any) -> redis.ConnectionPool:
    """It does not connect yet. The URL's own options come before `defaults`."""
    follows = url.startswith(sentinel.SCHEMES)
    try:
        options = sentinel.options(url) if follows else parse_url(url)  # type: ignore[no-untyped-call]
        pool = redis.ConnectionPool(**defaults | options)
        pool.connection_class(**pool.connection_kwargs)  # Refuses an option that it does not know.
    except (ValueError, TypeError, redis.RedisError) as error:
        # A ValueError may quote a part of the password.
        cause = "" if isinstance(error, ValueError) else f" ({error})"
        form = sentinel.FORM if follows else "redis://host:6379/0"
        raise InvalidSettings(
            f"'{redacted(url)}' is not a Redis URL{cause}. Write it as {form}."
        ) from None
    return pool


def async_client(url: str, **defaults: Any) -> Any:
    if not url.startswith(sentinel.SCHEMES):
        return redis.asyncio.from_url(url, **defaults)
    options = defaults | sentinel.options(url, asynchronous=True)
    return redis.asyncio.Redis.from_pool(redis.asyncio.ConnectionPool(**options))
