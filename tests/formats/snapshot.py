"""Redis and SQLite as text, which any version of either can load and a reviewer can read."""

import json
import sqlite3
from contextlib import closing, contextmanager

from tests.support.cluster import Cluster
from tests.support.servers import RedisServer

_READ = {
    "string": lambda redis, name: redis.get(name),
    "hash": lambda redis, name: dict(sorted(redis.hgetall(name).items())),
    "list": lambda redis, name: redis.lrange(name, 0, -1),
    "set": lambda redis, name: sorted(redis.smembers(name)),
    "zset": lambda redis, name: dict(redis.zrange(name, 0, -1, withscores=True)),
    "stream": lambda redis, name: dict(redis.xrange(name)),
}
_WRITE = {
    "string": lambda redis, name, value: redis.set(name, value),
    "hash": lambda redis, name, value: redis.hset(name, mapping=value),
    "list": lambda redis, name, value: redis.rpush(name, *value),
    "set": lambda redis, name, value: redis.sadd(name, *value),
    "zset": lambda redis, name, value: redis.zadd(name, value),
    "stream": lambda redis, name, value: [redis.xadd(name, value[id], id) for id in value],
}


def dump_redis(redis):
    """A line for each key: its name, type, milliseconds to live (or -1) and content."""
    kinds = {name: redis.type(name) for name in sorted(redis.scan_iter())}
    rows = (
        [name, kind, redis.pttl(name), _READ[kind](redis, name)] for name, kind in kinds.items()
    )
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def load_redis(redis, text):
    for name, kind, lifetime, value in map(json.loads, text.splitlines()):
        _WRITE[kind](redis, name, value)
        if lifetime > 0:
            redis.pexpire(name, lifetime)


def dump_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        return "".join(f"{statement}\n" for statement in database.iterdump())


def load_sqlite(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(text)


@contextmanager
def restored(recording, folder):
    """A cluster with no workers, whose Redis, history and settings are those of a recording."""
    toml = "".join(file.read_text() for file in recording.glob("stretto.toml"))
    with (
        closing(RedisServer(folder / "redis")) as server,
        closing(Cluster(server.url, folder, toml)) as cluster,
    ):
        load_redis(cluster.redis, (recording / "ledger.jsonl").read_text())
        load_sqlite(folder / ".stretto/history.db", (recording / "history.sql").read_text())
        yield cluster
