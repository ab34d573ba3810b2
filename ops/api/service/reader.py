"""Short reads of Redis from the event loop, on a few connections however many callers there are."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import redis

from stretto.engine.ledger.connection import Ledger

_CONNECTIONS = 4
#: Seconds after which a silent Redis counts as absent.
_TIMEOUT = 4
#: For this many seconds after that, reads fail at once, or each in the queue would wait in turn.
_RESPITE = 0.5


class Reader:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._client = ledger.connect_async()
        self._turns = asyncio.Semaphore(_CONNECTIONS)
        self._silent_until = 0.0

    async def do(self, command: Callable[[Any], Awaitable[Any]]) -> Any:
        """Raises `Unreachable`."""
        async with self._turns:
            try:
                if time.monotonic() >= self._silent_until:
                    async with asyncio.timeout(_TIMEOUT):
                        return await self._twice(command)
            except TimeoutError:
                self._silent_until = time.monotonic() + _RESPITE
            except redis.RedisError as error:
                raise self._ledger.unreachable(str(error).rstrip(".")) from None
            raise self._ledger.unreachable(f"it gave no answer in {_TIMEOUT} s")

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _twice(self, command: Callable[[Any], Awaitable[Any]]) -> Any:
        try:
            return await command(self._client)
        except redis.ConnectionError:  # The connection may date from before a restart.
            return await command(self._client)
