"""Turns a URL into connections, for the ledger, the broker and the chords alike.

Celery, kombu and redis-py each spell sockets, TLS and Sentinel their own way. Only this is used.
"""

from typing import Any

import redis
import redis.asyncio
from redis.asyncio.connection import parse_url as parse_async_url
from redis.connection import parse_url

from stretto.engine.errors import InvalidSettings
from stretto.engine.ledger import sentinel
from stretto.engine.settings import redacted

SCHEMES = ("redis://", "rediss://", "unix://", *sentinel.SCHEMES)
#: Whatever a URL asks for, since replies have other shapes in the third.
_PROTOCOL: dict[str, Any] = {"protocol": 2}


def connection_pool(url: str, **defaults: Any) -> redis.ConnectionPool:
    """It does not connect yet. The URL's own options come before `defaults`."""
    follows = url.startswith(sentinel.SCHEMES)
    try:
        options = sentinel.options(url) if follows else parse_url(url)  # type: ignore[no-untyped-call]
        pool = redis.ConnectionPool(**defaults | options | _PROTOCOL)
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
    follows = url.startswith(sentinel.SCHEMES)
    options = sentinel.options(url, asynchronous=True) if follows else parse_async_url(url)
    pool = redis.asyncio.ConnectionPool(**{**defaults, **options, **_PROTOCOL})
    return redis.asyncio.Redis.from_pool(pool)
