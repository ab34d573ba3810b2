"""Connections without redis-py's client, whose layers cost as much as a trip to Redis."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import hiredis
import redis

T = TypeVar("T")


class BareConnections:
    def __init__(self, pool: redis.ConnectionPool) -> None:
        self._pool = pool
        #: By process.
        self._idle: dict[int, list[Any]] = {}

    def use(self, work: Callable[..., T], *arguments: Any) -> T:
        """`work` gets a connection, and then the arguments."""
        idle = self._idle.setdefault(os.getpid(), [])
        try:
            connection = idle.pop()
        except IndexError:
            connection = self._pool.make_connection()
        try:
            return work(connection, *arguments)
        except redis.ResponseError:
            raise
        except BaseException:
            connection.disconnect()  # A reply may still be on its way.
            self.close()  # If Redis was restarted, the others are dead too.
            raise
        finally:
            idle.append(connection)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.get(os.getpid(), []).pop().disconnect()


def send(connection: Any, *command: str | bytes | float) -> Any:
    packed = hiredis.pack_command(command)  # type: ignore[arg-type]
    connection.send_packed_command([packed], check_health=False)
    return connection.read_response()
