"""Erases runs from history.

Each leaves a *tombstone*, which has what it spent and nothing of what it was given or made. The
audit goes on counting that, and a keeper that still has a copy of the run cannot store it.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, Executable, delete, exists, select, tuple_, union

from stretto.engine.archive.history import database, vacuum
from stretto.engine.archive.history.tables import ProgramRow, RunRow, TombstoneRow, metadata
from stretto.engine.archive.summary.records import Facts, Summary
from stretto.engine.ledger.erasure.erasures import Erasure
from stretto.engine.ledger.reports import RunRecord

_RUNS, _PROGRAMS, _TOMBSTONES = RunRow.__table__, ProgramRow.__table__, TombstoneRow.__table__
#: Every table with rows that belong to a run, so that a new one cannot be forgotten here.
_PARTS = [table for table in metadata.tables.values() if "run_id" in table.c]
#: So that no transaction holds up the keepers for long.
_ROWS_AT_ONCE = 2000
#: The facts and topics that name only skills and models. Others quote the workflow or its state.
_FACTS = ("skills", "models", "unpriced", "depth")
_TOPICS = ("error", "refusal", "route", "unpriced")


class HistoryErasure:
    """Its methods may raise `HistoryError`. Those that take IDs take up to a few hundred."""

    def __init__(
        self, engine: Engine, reporting: Callable[[str], AbstractContextManager[None]]
    ) -> None:
        self._engine = engine
        self._reporting = reporting

    def ended_before(self, time: float, after: tuple[float, str], most: int) -> list[Erasure]:
        """For submitted runs, oldest first, from the one after this `ended_at` and ID."""
        place = _RUNS.c.ended_at, _RUNS.c.id
        query = select(*place, *_RUNS.c["tenant", "workflow", "key", "created_at"]).where(
            _RUNS.c.ended_at >= after[0],
            _RUNS.c.ended_at < time,
            tuple_(*place) > after,
            _RUNS.c.parent.is_(None),
        )
        return [Erasure.of(row._mapping) for row in self._read(query.order_by(*place).limit(most))]

    def children(self, ids: Sequence[str]) -> set[str]:
        """Those that are partly erased too."""
        both = (select(one.c.id).where(one.c.parent.in_(ids)) for one in (_RUNS, _TOMBSTONES))
        return {id for (id,) in self._read(union(*both))}

    def ends(self, ids: Sequence[str]) -> dict[str, float]:
        """By ID, when the copy of each run here ended."""
        query = select(_RUNS.c.id, _RUNS.c.ended_at).where(_RUNS.c.id.in_(ids))
        return dict(self._read(query))

    def bury(self, ids: Sequence[str], newer: Sequence[tuple[RunRecord, Summary]]) -> None:
        """Give them their tombstones. `newer` has those of which history lacks the latest end."""
        stored = select(*(_RUNS.c[column.name] for column in _TOMBSTONES.c))
        with self._writing() as connection:
            found = connection.execute(stored.where(_RUNS.c.id.in_(ids))).mappings()
            rows: dict[str, Mapping[Any, Any]] = {row["id"]: row for row in found}
            for run, (chain, facts) in newer:
                unpriced = {"unpriced": run["unpriced"]} if "unpriced" in run else {}
                rows[run["id"]] = {**run, "chain": chain, "facts": {**facts, **unpriced}}
            if rows:
                insert = database.insert(self._engine, _TOMBSTONES).on_conflict_do_nothing()
                connection.execute(insert, list(map(_tombstone, rows.values())))

    def programs(self, ids: Sequence[str]) -> set[str]:
        query = select(_RUNS.c.program).where(_RUNS.c.id.in_(ids)).distinct()
        return {digest for (digest,) in self._read(query) if digest}

    def unused(self, digests: Collection[str]) -> set[str]:
        """Of these programs, those that have no run here but such as have tombstones."""
        is_buried = exists().where(_TOMBSTONES.c.id == _RUNS.c.id)
        is_used = exists().where(_RUNS.c.program == _PROGRAMS.c.digest, ~is_buried)
        query = select(_PROGRAMS.c.digest).where(_PROGRAMS.c.digest.in_(digests), is_used)
        return set(digests) - {digest for (digest,) in self._read(query)}

    def erase_some(self, ids: Sequence[str]) -> bool:
        """Delete rows of runs that have tombstones. False once none is left."""
        with self._writing() as connection:
            for table in _PARTS:
                primary = list(table.primary_key)
                some = select(*primary).where(table.c.run_id.in_(ids)).limit(_ROWS_AT_ONCE)
                deleted = connection.execute(delete(table).where(tuple_(*primary).in_(some)))
                if deleted.rowcount == _ROWS_AT_ONCE:
                    return True
            own = _RUNS.c.id.in_(ids)
            digests = set(connection.scalars(select(_RUNS.c.program).where(own)))
            connection.execute(delete(_RUNS).where(own))
            is_used = exists().where(_RUNS.c.program == _PROGRAMS.c.digest)
            connection.execute(delete(_PROGRAMS).where(_PROGRAMS.c.digest.in_(digests), ~is_used))
        return False

    def scrub(self) -> float | None:
        """Clear deleted rows from the files. If `vacuum` must follow, the seconds it can wait."""
        with self._reporting("erase from"):
            return vacuum.scrub(self._engine)

    def vacuum(self) -> None:
        with self._reporting("rewrite"):
            vacuum.rewrite(self._engine)

    def _read(self, query: Executable) -> Sequence[Any]:
        with self._reporting("read"), self._engine.connect() as connection:
            return connection.execute(query).all()

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self._reporting("erase from"), self._engine.begin() as connection:
            database.order_erasures(connection, is_erasing=True)
            yield connection


def buried(connection: Connection, ids: Collection[str]) -> set[str]:
    """Those that must not be saved. No other gets a tombstone until the transaction ends."""
    database.order_erasures(connection, is_erasing=False)
    return set(connection.scalars(select(_TOMBSTONES.c.id).where(_TOMBSTONES.c.id.in_(ids))))


def _tombstone(run: Mapping[str, Any]) -> dict[str, Any]:
    facts: Facts = run["facts"]
    kept = {name: value for name, value in facts.items() if name in _FACTS}
    if counts := [one for one in facts.get("counts", ()) if one[0] in _TOPICS]:
        kept["counts"] = counts
    return {column.name: run[column.name] for column in _TOMBSTONES.c} | {"facts": kept}
