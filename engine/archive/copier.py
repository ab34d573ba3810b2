"""Copies ended runs to history, and only then lets them expire from Redis."""

import logging
import socket
from functools import partial
from typing import TYPE_CHECKING

from stretto.engine.archive.history.errors import HistoryError, RowRefused
from stretto.engine.archive.history.records import Definition
from stretto.engine.archive.home import private_home
from stretto.engine.archive.reader import RunReader
from stretto.engine.archive.summary.records import Summary
from stretto.engine.errors import Unreachable
from stretto.engine.interpreter.outlines import Outlines
from stretto.engine.ledger.archiving import HISTORY_KEY
from stretto.engine.ledger.reports import RunRecord, StepRecord
from stretto.engine.ledger.snapshots.snapshot import SnapshotHead, SnapshotWriter
from stretto.engine.settings import Settings, redacted

if TYPE_CHECKING:
    from stretto.engine.archive.history.store import History

log = logging.getLogger(__name__)

RUNS_AT_ONCE = 200
ROWS_AT_ONCE = 2000
_LARGE = 200_000
#: Seconds after which runs that a keeper took, and did not finish copying, are offered again.
LOAN = 30


def place_of(url: str) -> str:
    """How the ledger names a database, since one SQLite path is another file on each host."""
    return f"{url} on {socket.gethostname()}" if url.startswith("sqlite") else redacted(url)


class Copier:
    def __init__(self, settings: Settings, outlines: Outlines) -> None:
        self._settings = settings
        self._outlines = outlines
        self._archiving = outlines.ledger.archiving
        self._history: History | None = None

    def copy(self) -> int:
        """Copy one batch, and return its size. Raises `HistoryError`."""
        # SQLModel is slow to import, so the database is not opened until there is work.
        if not self._archiving.count_waiting():
            return 0
        history = self.open()
        loan = self._archiving.borrow(RUNS_AT_ONCE, LOAN)
        try:
            copied = self._save(history, loan.ids)
        except HistoryError:
            # To be copied as soon as the database is back, and not after the loan.
            self._archiving.give_back(loan)
            raise
        self._archiving.settle(loan, copied)
        return len(loan.ids)

    def close(self) -> None:
        if self._history:
            self._history.close()

    def _save(self, history: "History", ids: list[str]) -> dict[str, str | None]:
        """By ID, the end that each copy has. A run that the database refuses is left out."""
        try:
            return self._save_together(history, ids)
        except RowRefused as error:
            if len(ids) == 1:
                log.error("history.refused: run %s stays in Redis for now. %s", ids[0], error)
                return {}
        half = len(ids) // 2
        return self._save(history, ids[:half]) | self._save(history, ids[half:])

    def _save_together(self, history: "History", ids: list[str]) -> dict[str, str | None]:
        """A run's row is saved with its last steps, or after."""
        copied: dict[str, str | None] = {}
        erased: set[str] = set()
        records: list[RunRecord] = []
        rows: list[StepRecord] = []
        summaries: dict[str, Summary] = {}
        definitions: dict[str, Definition] = {}
        heads: dict[str, SnapshotHead] = {}

        def flush() -> None:
            if records or rows:
                erased.update(history.save(records, rows, summaries, definitions, heads))
            for saved in (records, rows, summaries, definitions, heads):
                saved.clear()

        for ended in self._archiving.read(ids):
            run, id = ended.stored, ended.stored.id
            try:
                snapshot = SnapshotWriter(partial(history.save_part, run.record()))
                reader = RunReader(self._outlines, run, ended.journal(snapshot))
                for step in reader.steps():
                    rows.append(step)
                    if len(rows) >= ROWS_AT_ONCE:
                        flush()
                summaries[id] = reader.summary()
                definitions[id] = reader.definition()
                record, heads[id] = reader.record(), ended.finish(snapshot)
                records.append(record)
            except (HistoryError, Unreachable):
                raise
            except Exception as error:
                # As when it is in a newer format. It must not hold up the others.
                log.error("history.unreadable: run %s stays in Redis for now: %r", id, error)
                continue
            copied[id] = run.ended
            if (run.result or "").startswith("@") or len(heads[id].data) > _LARGE:
                flush()  # Large ones are not kept in memory together.
        flush()
        # Those stay as they are, since their erasure needs to read them.
        return {id: end for id, end in copied.items() if id not in erased}

    def open(self) -> "History":
        """Raises `HistoryError` unless it is this Redis's history."""
        history = self._history = self._history or _connect(self._settings)
        place = place_of(self._settings.history)
        identity, recorded = self._archiving.name_history(history.identity, place)
        # The same place with another identity is a database that was deleted and made again.
        if history.identity != identity and place != recorded:
            raise HistoryError(
                f"This Redis keeps its history in {recorded}, not in {place}. Give every worker "
                "the same STRETTO_HISTORY_URL or, to move it, delete the Redis key "
                f"{HISTORY_KEY}."
            )
        return history


def _connect(settings: Settings) -> "History":
    from stretto.engine.archive.history.store import History

    if not settings.history_url:
        try:
            private_home(settings.home)
        except OSError as error:
            raise HistoryError(f"Cannot keep the history in {settings.home}: {error}.") from None
    return History(settings.history)
