"""What is too large for one call is written beforehand, in pages, for the call to rename."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.values import CALL_BYTES

T = TypeVar("T")

#: What handling an item costs Redis, as so many more bytes.
_OVERHEAD = 50
#: How many seconds what is staged waits for its run.
STAGED_FOR = 3600


_noted: ContextVar[list[str] | None] = ContextVar("staged", default=None)


def staged_key() -> str:
    return noted(key("staged", secrets.token_hex(16)))


def noted(name: str) -> str:
    """For a key that expires unless a run adopts it."""
    if (names := _noted.get()) is not None:
        names.append(name)
    return name


@contextmanager
def noting() -> Iterator[list[str]]:
    """Gives the names of the keys that are staged inside the block."""
    token = _noted.set(names := list[str]())
    try:
        yield names
    finally:
        _noted.reset(token)


def stage_hash(connection: Connection, fields: Iterable[tuple[str, str]]) -> str:
    """The key that has them. There must be some."""
    name = staged_key()
    for page in in_pages(fields, lambda field: len(field[0]) + len(field[1])):
        connection.do(partial(_write, name, dict(page)))
    return name


def in_pages(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Each is small enough for one call."""
    page: list[T] = []
    size = 0
    for item in items:
        page.append(item)
        size += size_of(item) + _OVERHEAD
        if size > CALL_BYTES:
            yield page
            page, size = [], 0
    if page:
        yield page


def _write(name: str, page: dict[str, str], redis: Any) -> None:
    redis.pipeline().hset(name, mapping=page).expire(name, STAGED_FOR).execute()
