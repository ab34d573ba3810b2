"""Copies ended runs to history, and only then lets them expire from Redis."""

import logging
import socket
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

from stretto.engine.errors import BlobError
from stretto.engine.history.errors import HistoryError
from stretto.engine.history.records import RunRecord, StepRecord
from stretto.engine.ledger import journal, runs
from stretto.engine.ledger.connection import key
from stretto.engine.ledger.records import Header, millis
from stretto.engine.services import Services
from stretto.engine.settings import redacted

if TYPE_CHECKING:
    from stretto.engine.history.store import History

log = logging.getLogger(__name__)

RUNS_AT_ONCE = 200
ROWS_AT_ONCE = 2000
#: Seconds after which runs that a keeper took, and did not finish copying, are offered again.
LOAN = 30


class Copier:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._ledger = services.ledger
        self._history: History | None = None

    def copy(self) -> int:
        """Copy one batch, and return its size. Raises `HistoryError`."""
        waiting = key("unarchived")
        # SQLModel is slow to import, so the database is not opened until there is work.
        if not self._ledger.do(lambda client: client.exists(waiting)):
            return 0
        history = self._open()
        loan = self._ledger.ask("borrow", most=RUNS_AT_ONCE, lease=millis(LOAN))
        ids = list(loan["ids"])
        records: list[RunRecord] = []
        rows: list[StepRecord] = []
        for id, fields, events in self._read(ids):
            steps = journal.steps(id, journal.events(self._ledger, id, events))
            while page := list(islice(steps, ROWS_AT_ONCE)):
                rows += page
                if len(rows) >= ROWS_AT_ONCE:
                    history.save(records, rows)
                    records, rows = [], []
            records.append(runs.record(id, fields, self._output(fields)))
            if fields.get("result", "").startswith("@"):
                history.save(records, rows)  # Large outputs are not kept in memory together.
                records, rows = [], []
        history.save(records, rows)
        retention = millis(self._services.settings.retention)
        self._ledger.ask("archived", ids=ids, term=loan["term"], retention=retention)
        return len(ids)

    def purge(self) -> None:
        """Forget the runs whose keys have expired, and delete their files."""
        ids: list[str] = []
        while ids := list(self._ledger.ask("expired", forget=ids, most=RUNS_AT_ONCE)["ids"]):
            for id in ids if self._services.settings.blob_url else ():
                self._services.values(id).delete_files()

    def close(self) -> None:
        if self._history:
            self._history.close()

    def _read(self, ids: list[str]) -> list[tuple[str, dict[str, str], list[Any]]]:
        def read(client: Any) -> list[Any]:
            pipeline = client.pipeline(transaction=False)
            for id in ids:
                pipeline.hgetall(key("run", id))
                pipeline.xrange(key("run", id, "events"), count=journal.FIRST_PAGE)
            return list(pipeline.execute())

        found = self._ledger.do(read)
        # One that is being retried is lent again when it has ended.
        return [run for run in zip(ids, found[::2], found[1::2], strict=True) if "ended" in run[1]]

    def _output(self, fields: dict[str, str]) -> str | None:
        if ref := fields.get("result"):
            with suppress(BlobError):
                return self._services.values(Header.parse(fields["header"]).family).text(ref)
        return None

    def _open(self) -> "History":
        from stretto.engine.history.store import History

        url = self._services.settings.history
        history = self._history = self._history or History(url)
        place = redacted(url)
        if url.startswith("sqlite"):
            place = f"{url} on {socket.gethostname()}"
        name = key("history")
        while len(recorded := self._ledger.do(lambda client: client.hgetall(name))) < 2:
            self._ledger.do(lambda client: client.hsetnx(name, "id", history.identity))
            self._ledger.do(lambda client: client.hsetnx(name, "place", place))
        # The same place with another identity is a database that was deleted and made again.
        if history.identity != recorded["id"] and place != recorded["place"]:
            raise HistoryError(
                f"This Redis keeps its history in {recorded['place']}, not in {place}. Give every "
                f"worker the same STRETTO_HISTORY_URL or, to move it, delete the Redis key {name}."
            )
        return history
