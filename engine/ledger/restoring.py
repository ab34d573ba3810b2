"""Puts a run back in Redis, for a retry. Its keys are staged, and then take their names."""

import secrets
from functools import partial
from typing import Any

from stretto.compose.chunks import chunked
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.snapshots.snapshot import RunSnapshot, type_of
from stretto.engine.ledger.staging import STAGED_FOR, staged_key

_AT_ONCE = 1000


def restore(connection: Connection, id: str) -> bool:
    """False if history has no snapshot of it. Another client may get there first."""
    reply = connection.ask("begin_restore", {"run": id, "token": secrets.token_hex(8)})
    if "token" not in reply:
        return True
    keys = connection.run_keys
    if not (keys.history and (snapshot := keys.snapshot(id))):
        return False
    run = key("run", id)
    program = keys.history.program(snapshot.hash(run)["program"])
    # The set of its threads first, by which they can be removed, and its own hash last.
    names = sorted(snapshot.names(), key=lambda name: (name == run, name != f"{run}:threads"))
    for some in chunked(names, _AT_ONCE):
        staged = {name: staged_key() for name in some}
        for name, place in staged.items():
            connection.do(partial(_stage, snapshot, name, place))
        last = {"program": program, "next_token": secrets.token_hex(8)} if run in staged else {}
        connection.change("restore", {"run": id, "token": reply["token"], "staged": staged, **last})
    return True


def _stage(snapshot: RunSnapshot, name: str, place: str, redis: Any) -> None:
    pipeline = redis.pipeline().unlink(place)  # This may be a second try.
    for page in snapshot.pages(name):
        match type_of(name):
            case "hash":
                pipeline.hset(place, mapping=page)
            case "stream":
                for id, fields in page:
                    pipeline.xadd(place, fields, id)
            case "list":
                pipeline.rpush(place, *page)
            case "set":
                pipeline.sadd(place, *page)
            case "zset":
                pipeline.zadd(place, dict.fromkeys(page, 0))
        pipeline.expire(place, STAGED_FOR).execute()
