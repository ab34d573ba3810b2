"""The ledger's own way to Redis: its script, its clock, and what to do during an outage."""

import itertools
import logging
import os
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

import redis
from pydantic_core import from_json, to_json
from redis.backoff import NoBackoff
from redis.retry import Retry

from stretto.engine.errors import RedisRefused, Unreachable
from stretto.engine.ledger import address, riders
from stretto.engine.ledger.bare import BareConnections, send
from stretto.engine.ledger.records import Due, Stale
from stretto.engine.ledger.script import Script
from stretto.engine.ledger.snapshots.reading import RunKeys
from stretto.engine.settings import redacted

log = logging.getLogger(__name__)
T = TypeVar("T")
Reply: TypeAlias = dict[str, Any]

#: Milliseconds; well inside the grace that a keeper gives.
_LATE = 300

#: Whole words, since BUSYGROUP and BUSYKEY are answers and not outages.
_PASSING = re.compile(r"\b(OOM|maxmemory|BUSY|MISCONF|READONLY|read only|NOREPLICAS|UNBLOCKED)\b")
OPTIONS: dict[str, Any] = {
    "decode_responses": True,
    "socket_connect_timeout": 2,
    "socket_timeout": 20,
    # The default of 100 would stall a pool with more threads than that.
    "max_connections": 2**16,
}


def key(*parts: str) -> str:
    return ":".join(("stretto", *parts))


def pairs(flat: Sequence[str]) -> dict[str, str]:
    """From names and values in turn. An empty Lua table may arrive as a mapping."""
    return dict(zip(flat[::2], flat[1::2], strict=True)) if flat else {}


def due_in(reply: Reply, part: str = "woken") -> list[Due]:
    return [Due(*fields) for fields in reply[part]] if part in reply else []


class _Caller(threading.local):
    """Names this thread's requests, so that the script can tell a repeated one."""

    def __init__(self) -> None:
        self.name = secrets.token_hex(8)
        self.count = itertools.count()
        #: The work that its last change made due, and since when the agenda has had it.
        self.sending: list[Any] = []
        self.since = 0


_caller = _Caller()
os.register_at_fork(after_in_child=_caller.__init__)  # type: ignore[misc]


def is_outage(error: BaseException) -> bool:
    """Whether the same request may succeed later."""
    if isinstance(error, redis.ConnectionError | redis.TimeoutError):
        return not isinstance(error, redis.AuthenticationError)
    return isinstance(error, redis.ResponseError) and bool(_PASSING.search(str(error)))


class Connection:
    def __init__(self, url: str, patience: float, client: redis.Redis | None = None) -> None:
        self.url = url
        self.patience = patience
        # Typed loosely: redis-py's hints make every reply a union with an awaitable.
        self.redis: Any = client or redis.Redis.from_pool(
            address.connection_pool(url, retry=Retry(NoBackoff(), 0), **OPTIONS)
        )
        #: Milliseconds added to Redis's clock.
        self.skew = 0
        self.send: Callable[[Sequence[Due]], None] = lambda work: None
        self._offset = 0.0
        self._bare = BareConnections(self.redis.connection_pool)
        self.script = Script(self._bare)
        self.run_keys = RunKeys(self.do)

    def now(self) -> int:
        """Redis's clock in milliseconds, as of the last reply. It is never ahead."""
        return int(time.monotonic() * 1000 + self._offset)

    def time(self) -> float:
        """Redis's clock in seconds, asked for now."""
        seconds, microseconds = self.do(lambda redis: redis.time())
        return float(seconds + microseconds / 1e6)

    def do(self, command: Callable[[Any], T], patience: float | None = None) -> T:
        """Run commands that are safe to repeat."""
        began: float | None = None
        while True:
            try:
                return command(self.redis)
            except redis.AuthenticationError:
                raise self.unreachable("it refused the password") from None
            except redis.RedisError as error:
                if not is_outage(error):
                    raise RedisRefused(f"Redis refused a request: {error}") from error
                most = self.patience if patience is None else patience
                if began is None:
                    began = time.monotonic()
                    log.log(
                        logging.WARNING if most > 60 else logging.DEBUG, "redis.down: %s", error
                    )
                waited = time.monotonic() - began
                if waited >= most:
                    raise self.unreachable(error) from None
                time.sleep(min(waited, 0.25))

    def bare(self, *command: str | float, patience: float | None = None) -> Any:
        """The raw reply to a command that is safe to repeat, and often sent."""
        return self.do(lambda _: self._bare.use(send, *command), patience)

    def each(self, items: Iterable[T], queue: Callable[[Any, T], object]) -> list[Any]:
        """The replies to the commands that `queue` adds to a pipeline for each item."""

        def read(client: Any) -> list[Any]:
            pipeline = client.pipeline(transaction=False)
            for item in items:
                queue(pipeline, item)
            return list(pipeline.execute())

        return self.do(read)

    def fields(self, name: str, fields: Sequence[str]) -> list[Any]:
        """Some fields of a hash, with None for those that it lacks."""
        return self.bare("HMGET", name, *fields) if fields else []

    def unreachable(self, cause: object) -> Unreachable:
        return Unreachable(
            f"Cannot use Redis at {redacted(self.url)}: {str(cause).rstrip('.')}. "
            "Check the server and STRETTO_URL."
        )

    def ask(self, op: str, request: Mapping[str, Any], patience: float | None = None) -> Reply:
        """Call a function of the script that is safe to repeat. Lua reads null as true."""
        body = to_json({"op": op, "skew": self.skew, **request})
        reply: Reply = from_json(self.do(lambda _: self.script(op, body), patience))
        self._offset = reply["now"] - time.monotonic() * 1000
        if "stale" in reply:
            raise Stale
        return reply

    def change(
        self,
        op: str,
        request: Mapping[str, Any],
        patience: float | None = None,
        *,
        send: bool = True,
    ) -> Reply:
        """Call a function of the script once, even if a reply is lost and the call repeated.

        Without `send`, the caller sends the work that it wakes.
        """
        # The reply is stored with its nonce, which so tells an erasure whose data it has.
        nonce = f"{next(_caller.count)} {request.get('run') if 'holder' in request else ''} "
        once = {**request, "caller": _caller.name, "nonce": nonce}
        if riders.are_waiting(holder := request.get("holder", "")):
            once["riders"] = riders.take(holder)
        reply = self.ask(op, once, patience)
        _caller.sending = [*reply.get("own", ()), *reply.get("woken", ())]
        _caller.since = reply["now"]
        if send and "woken" in reply:
            self.send(due_in(reply))
        return reply

    def defer(self, op: str, request: Mapping[str, Any]) -> None:
        """Make a change with the next one of the request's holder."""
        if not riders.add({"op": op, **request}):
            self.change(op, request)

    def stamp(self) -> int:
        """The time for a message that is about to go.

        A sender that is running late first says so, or its work would look lost.
        """
        if _caller.sending and self.now() - _caller.since > _LATE:
            with suppress(Unreachable):
                _caller.since = self.ask("postpone", {"work": _caller.sending}, 0)["now"]
        return self.now()

    def close(self) -> None:
        self._bare.close()
        self.redis.close()
