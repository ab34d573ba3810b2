"""Makes sure that all who share a Redis see the same blob store.

Equal URLs do not show that, since a path may be local to each machine. So the first worker leaves
a marker file in the store and its name in Redis, and the others look for it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from stretto.engine.errors import InvalidSettings
from stretto.engine.ledger.connection import Connection, key
from stretto.engine.ledger.roster import Roster, clock
from stretto.engine.settings import redacted

KEY = key("blob_store")
_MARKER = ".stretto-"
#: Seconds that the worker which marked a store has to finish starting, and show that it is alive.
_STARTING = 10
_SAME = "Give every worker and client the same `blob_url`, on storage that they all reach."


class BlobStore:
    def __init__(self, url: str) -> None:
        import fsspec

        self.place = redacted(url)
        with self._explained():
            self._system, root = fsspec.url_to_fs(url)
        self._root = root.rstrip("/")

    def matches(self, record: dict[str, str]) -> bool:
        # A bucket's own rules may expire the marker, but its URL means the same everywhere.
        if record["place"] == self.place and not getattr(self._system, "local_file", False):
            return True
        with self._explained():
            return bool(self._system.exists(f"{self._root}/{record['marker']}"))

    def mark(self) -> str:
        """The name of its marker, which it has already if another Redis has used it."""
        with self._explained():
            if found := self._system.glob(f"{self._root}/{_MARKER}*"):
                return str(min(found)).rpartition("/")[2]
            self._system.pipe_file(f"{self._root}/{(name := _MARKER + uuid4().hex)}", b"")
            return name

    def probe(self) -> None:
        """Raises `InvalidSettings` unless a worker could keep values there."""
        if "memory" in self._system.protocol:
            raise InvalidSettings(f"`blob_url` is {self.place}, which is in one process. {_SAME}")
        with self._explained():
            self._system.makedirs(self._root, exist_ok=True)
            self._system.pipe_file(path := f"{self._root}/.probe-{uuid4().hex}", b"")
            self._system.rm_file(path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each of fsspec's backends has errors of its own.
            raise InvalidSettings(
                f"`blob_url` is {self.place}, which cannot be used: {str(error).rstrip('.')}."
            ) from None


class BlobStores:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def admit_worker(self, url: str | None) -> None:
        """Raises `InvalidSettings` unless it sees this Redis's store, or may choose a new one."""
        store = BlobStore(url) if url else None
        if store:
            store.probe()
        self._connection.do(lambda redis: redis.transaction(lambda one: _admit(one, store), KEY))

    def is_seen(self, url: str | None) -> bool:
        """Whether every file that workers have stored is at this URL."""
        record = self._connection.do(lambda redis: redis.hgetall(KEY))
        return not record or bool(url and BlobStore(url).matches(record))

    def admit_client(self, store: BlobStore, *, storing: bool) -> bool:
        """Whether workers are known to see its store. Raises `InvalidSettings` if they do not.

        Until it is `storing`, its own workers may be about to start, and to choose a new store.
        """
        if not (record := self._connection.do(lambda redis: redis.hgetall(KEY))):
            _refuse_beside_workers_without(self._connection.do(Roster.read), store)
        elif store.matches(record):
            return True
        elif storing or self._connection.do(lambda redis: _is_in_use(redis, record)):
            raise InvalidSettings(f"{_mismatch(record, store)} {_SAME}")
        return False


def _admit(pipeline: Any, store: BlobStore | None) -> None:
    record = pipeline.hgetall(KEY)
    if store.matches(record) if store and record else not (store or record):
        return
    if record and _is_in_use(pipeline, record):
        raise InvalidSettings(
            f"{_mismatch(record, store)} {_SAME} To move the store, copy all its files, "
            f"{record['marker']} too. To give it up, delete the Redis key {KEY}."
        )
    fields = None
    if store:
        _refuse_beside_workers_without(Roster.read(pipeline), store)
        fields = {"place": store.place, "marker": store.mark(), "marked": clock(pipeline)}
    pipeline.multi()
    pipeline.hset(KEY, mapping=fields) if fields else pipeline.delete(KEY)


def _is_in_use(client: Any, record: dict[str, str]) -> bool:
    roster = Roster.read(client)
    alive = roster.workers or not roster.complete
    unarchived = client.zcard(key("runs")) > client.zcard(key("expiring"))
    return bool(alive or unarchived or roster.now - float(record["marked"]) < _STARTING)


def _refuse_beside_workers_without(roster: Roster, store: BlobStore) -> None:
    if not all(one.edition.has_blob_store for one in roster.workers.values()):
        raise InvalidSettings(
            f"`blob_url` is {store.place}, but running workers have none, and could not read what "
            f"is stored there. {_SAME} Stop those workers before you first set it."
        )


def _mismatch(record: dict[str, str], store: BlobStore | None) -> str:
    own = f"{store.place} is another place, as seen from here" if store else "`blob_url` is not set"
    return f"The workers of this Redis keep large values in {record['place']}, but {own}."
