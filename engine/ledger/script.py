"""Runs the ledger's Lua: as a Redis function where there are those, or else as a script.

A script builds all its functions again for each call, which doubles the cost of a commit.
"""

import hashlib
from importlib.resources import files
from typing import Any

import redis

from stretto.engine.ledger.bare import BareConnections, send

#: Each may use the local names of those before it.
_PARTS = """prelude run live attention strand turns scope fan batch line question signal step start
    archive gate permit quota breaker choices thread deploy schedule logs upkeep outbox pools
    sieve storage lookups erase vacuum main"""
_BODY = "\n".join(
    (files("stretto.engine.ledger") / "lua" / f"{part}.lua").read_text("utf-8")
    for part in _PARTS.split()
)
#: A full Redis refuses a script at its first write, and only if that write can take memory. So
#: with a second argument, the script begins by deleting a key that does not exist.
_SCRIPT = f"""{_BODY}
if ARGV[2] then redis.pcall('DEL', key('nothing')) end
return main(KEYS, ARGV)"""
_SHA = hashlib.sha1(_SCRIPT.encode(), usedforsecurity=False).hexdigest()
#: Named by content, so that two versions of Stretto can share a Redis.
_NAME = f"stretto_{_SHA[:16]}"
_LIBRARY = f"""#!lua name={_NAME}
{_BODY}
redis.register_function('{_NAME}_work', main)
redis.register_function{{function_name='{_NAME}_tidy', callback=main, flags={{'allow-oom'}}}}"""
#: These must go on when Redis is full: they report on runs, or make room.
_TIDYING = frozenset(
    {"beat", "inspect", "sift", "pools", "cancel", "go_on_stopping"}
    | {"name_history", "borrow", "give_back", "archived", "release_children"}
    | {"forget_expired", "evict"}
    | {"outbox_take", "outbox_defer", "outbox_remove", "outbox_pause", "outbox_disable"}
    | {"ask_lookup", "answer_lookup", "close_lookup"}
    | {"begin_erasure", "take_erasures", "renew_erasures", "end_erasures", "uncopied_children"}
    | {"erase_names", "erase_changes", "erase_deliveries", "erase_cached", "erase_replies"}
    | {"release_runs", "erase_programs", "erase_runs", "abandoned_runs"}
    | {"plan_vacuum", "take_vacuum", "end_vacuum", "rewrite_short_changes"}
)
_WORK, _TIDY = f"{_NAME}_work".encode(), f"{_NAME}_tidy".encode()


class Script:
    def __init__(self, connections: BareConnections) -> None:
        self._connections = connections
        self.as_function = True

    def __call__(self, op: str, request: bytes) -> Any:
        return self._connections.use(self._evaluate, op, request)

    def _evaluate(self, connection: Any, op: str, request: bytes) -> Any:
        if self.as_function:
            try:
                return _call_function(connection, op, request)
            except redis.exceptions.OutOfMemoryError:
                # A full Redis loads no library, but it still takes a script.
                if op not in _TIDYING:
                    raise
            except redis.ResponseError as error:
                # Redis before 7, fakeredis, or a host that forbids functions.
                forbidden = isinstance(error, redis.exceptions.NoPermissionError)
                if not (forbidden or "unknown command" in str(error)):
                    raise
                self.as_function = False
        arguments = (b"0", request, b"tidy") if op in _TIDYING else (b"0", request)
        try:
            return send(connection, "EVALSHA", _SHA, *arguments)
        except redis.exceptions.NoScriptError:
            return send(connection, "EVAL", _SCRIPT, *arguments)


def _call_function(connection: Any, op: str, request: bytes) -> Any:
    name = _TIDY if op in _TIDYING else _WORK
    try:
        return send(connection, b"FCALL", name, b"0", request)
    except redis.ResponseError as error:
        if "Function not found" not in str(error):
            raise
    send(connection, "FUNCTION", "LOAD", "REPLACE", _LIBRARY)
    return send(connection, b"FCALL", name, b"0", request)
