"""Carries the lookups of clients that lack the history's database to workers, and the replies.

`lua/lookups.lua` is the other half.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from stretto.engine.errors import Unreachable
from stretto.engine.ledger.connection import Connection, Reply, key
from stretto.engine.ledger.records import millis

_WAITING, _OPEN = key("lookups"), key("lookups", "open")
#: Seconds that a client waits for each piece of a reply.
PATIENCE = 30
#: Characters in a piece, so that no call takes long.
_PIECE = 2**18


class Lookups:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def ask(self, lookup: str) -> str | None:
        """None if no worker answers in time."""
        token = secrets.token_hex(16)
        self._call("ask_lookup", token=token, lookup=lookup)
        try:
            return self._read_reply(key("lookups", token))
        finally:
            with suppress(Unreachable):  # It expires by itself.
                self._connection.ask("close_lookup", {"token": token, "lookup": lookup}, 0)

    def oldest(self) -> str | None:
        """Of those that wait. It stays where it is."""
        found: str | None = self._connection.do(lambda redis: redis.lindex(_WAITING, 0))
        return found

    def serve(self, answer: Callable[[str], str], wait: float) -> bool:
        """Answer a lookup, if one comes within so many seconds."""

        def take(redis: Any) -> Any:
            return (redis.blpop([_WAITING], wait) or [None])[-1] if wait else redis.lpop(_WAITING)

        if not (taken := self._connection.do(take)):
            return False
        token, _, lookup = taken.partition(" ")
        text = answer(lookup)
        # An empty piece ends it.
        for number, start in enumerate(range(0, len(text) + _PIECE, _PIECE)):
            piece = text[start : start + _PIECE]
            if "closed" in self._call("answer_lookup", token=token, number=number, text=piece):
                break
        return True

    def wait_out(self) -> None:
        """Return once those that are open now have left Redis, with their replies."""
        tokens = self._connection.do(lambda redis: redis.zrange(_OPEN, 0, -1))
        while tokens:
            ends = self._connection.each(tokens, lambda one, token: one.zscore(_OPEN, token))
            now = millis(self._connection.time())
            if tokens := [one for one, end in zip(tokens, ends, strict=True) if (end or 0) >= now]:
                time.sleep(0.01)

    def _read_reply(self, reply: str) -> str | None:
        pieces: list[str] = []
        after, deadline = "0", time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            if found := self._connection.do(partial(_next_piece, reply, after)):
                [[_, [(after, fields)]]] = found
                if not fields["text"]:
                    return "".join(pieces)
                pieces.append(fields["text"])
                deadline = time.monotonic() + PATIENCE
        return None

    def _call(self, op: str, **request: Any) -> Reply:
        return self._connection.ask(op, request | {"patience": millis(PATIENCE)})


def _next_piece(reply: str, after: str, redis: Any) -> Any:
    return redis.xread({reply: after}, 1, 1000)
