"""Saves and looks up ended runs and their steps."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

from sqlalchemy import (
    URL,
    ColumnElement,
    Executable,
    FromClause,
    Select,
    Table,
    Text,
    case,
    exists,
    literal,
    make_url,
    null,
    or_,
    select,
    type_coerce,
    union_all,
)
from sqlalchemy.exc import ArgumentError, SQLAlchemyError, StatementError

from stretto.engine.archive.history import database, schema, snapshots, terms
from stretto.engine.archive.history.columns import matches
from stretto.engine.archive.history.erasure import HistoryErasure, buried
from stretto.engine.archive.history.errors import HistoryError, RowRefused
from stretto.engine.archive.history.records import Definition
from stretto.engine.archive.history.search import RunSearch
from stretto.engine.archive.history.tables import (
    IdentityRow,
    ProgramRow,
    RunRow,
    StepRow,
    TombstoneRow,
)
from stretto.engine.archive.summary.records import Audited, Summary
from stretto.engine.ledger.records import parse
from stretto.engine.ledger.reports import RunRecord, StepRecord
from stretto.engine.ledger.snapshots.snapshot import SnapshotHead

_RUNS = RunRow.__table__
_STEPS = StepRow.__table__
_PROGRAMS = ProgramRow.__table__
_TOMBSTONES = TombstoneRow.__table__
_NEWEST_FIRST = (_RUNS.c.created_at.desc(), _RUNS.c.id.desc())
#: A record's optional fields are kept among the facts.
_OPTIONAL = sorted(RunRecord.__optional_keys__)
_RECORD = [c for c in _RUNS.c if c.name in {*RunRecord.__required_keys__, "facts"}]
_WITHOUT_OUTPUT = [null().label(c.name) if c is _RUNS.c.output else c for c in _RECORD]
_NO_SUMMARY = Summary([], {})
_ROWS_AT_ONCE = 500


class History:
    """The database at a SQLAlchemy URL, which is created or upgraded as needed.

    Threads can share one `History`. A forked child must open its own.
    """

    def __init__(self, url: str) -> None:
        self._url = _parse(url)
        with self._reporting("open"):
            self._engine = database.connect(self._url)
            try:
                schema.upgrade(self._engine)
                with self._engine.connect() as connection:
                    found = connection.execute(select(IdentityRow.__table__))
                    #: Random, and fixed when the database was created.
                    self.identity: str = found.scalar_one()
            except BaseException:
                self.close()
                raise

        self.erasure = HistoryErasure(self._engine, self._reporting)
        insert_run = database.insert(self._engine, _RUNS)
        self._replace_run = insert_run.on_conflict_do_update(
            index_elements=[_RUNS.c.id],
            set_={c.name: insert_run.excluded[c.name] for c in _RUNS.c if not c.primary_key},
            # A keeper that stalled may bring an old copy after another has brought the retry.
            where=insert_run.excluded.ended_at > _RUNS.c.ended_at,
        )
        self._add_step = database.insert(self._engine, _STEPS).on_conflict_do_nothing()
        self._add_program = database.insert(self._engine, _PROGRAMS).on_conflict_do_nothing()

    def save(
        self,
        runs: Sequence[RunRecord],
        steps: Sequence[StepRecord],
        summaries: Mapping[str, Summary] = {},
        definitions: Mapping[str, Definition] = {},
        heads: Mapping[str, SnapshotHead] = {},
    ) -> set[str]:
        """Store all of the records or none. The mappings have, by ID, what goes with each run.

        A known step is ignored. A known run is replaced if it has ended again since. A run that
        has a tombstone is left out, and its ID returned.
        """
        ids = {*(run["id"] for run in runs), *(step["run_id"] for step in steps)}
        with self._reporting("write to"), self._engine.begin() as connection:
            kept = ids - buried(connection, ids)
            # Writers that take rows in the same order cannot deadlock.
            latest = sorted({run["id"]: run for run in runs if run["id"] in kept}.items())
            rows = [
                _row(run, summaries.get(id, _NO_SUMMARY)) | _followed(definitions.get(id))
                for id, run in latest
            ]
            followed = (one for id, one in definitions.items() if id in kept)
            texts = sorted({one.digest: one.program for one in followed}.items())
            steps = [step for step in steps if step["run_id"] in kept]
            steps.sort(key=lambda step: (step["run_id"], step["seq"]))
            heads = {id: head for id, head in heads.items() if id in kept}
            if texts:
                connection.execute(self._add_program, [{"digest": d, "text": t} for d, t in texts])
            if rows:
                connection.execute(self._replace_run, rows)
                terms.save(connection, [run for _, run in latest])
            if steps:
                connection.execute(self._add_step, steps)
            if heads:
                snapshots.save_heads(connection, dict(latest), heads)
        return ids - kept

    def save_part(self, run: RunRecord, copy: str, number: int, data: bytes) -> None:
        """Of a snapshot, before its head."""
        with self._reporting("write to"), self._engine.begin() as connection:
            if not buried(connection, [run["id"]]):
                snapshots.save_part(connection, run, copy, number, data)

    def snapshot_head(self, run: str) -> bytes | None:
        return cast(bytes | None, self._value(snapshots.head(run)))

    def snapshot_part(self, run: str, copy: str, number: int) -> bytes | None:
        return cast(bytes | None, self._value(snapshots.part(run, copy, number)))

    def run_of_task(self, task: str) -> str | None:
        return cast(str | None, self._value(snapshots.run_of_task(task)))

    def program(self, digest: str) -> str | None:
        query = select(_PROGRAMS.c.text).where(_PROGRAMS.c.digest == digest)
        return cast(str | None, self._value(query))

    def run(self, id: str) -> RunRecord | None:
        return self._first_run(select(*_RECORD).where(_RUNS.c.id == id))

    def run_by_key(self, tenant: str, key: str) -> RunRecord | None:
        """Return the tenant's newest run with this idempotency key."""
        query = select(*_RECORD).where(*_having(_RUNS, tenant=tenant, key=key))
        return self._first_run(query.order_by(*_NEWEST_FIRST).limit(1))

    def ids_beginning(self, prefix: str) -> list[str]:
        # IDs are hexadecimal. A range uses the index, which LIKE would not in PostgreSQL.
        query = select(_RUNS.c.id).where(_RUNS.c.id >= prefix, _RUNS.c.id < f"{prefix}g")
        return [row["id"] for row in self._read(query)]

    def runs(self, **filters: Any) -> list[RunRecord]:
        """Return the runs that a `RunSearch` finds, with None for their `output`."""
        with self._reporting("read"), self._engine.connect() as connection:
            query = RunSearch(**filters).statement(connection, _WITHOUT_OUTPUT)
            return [_record(dict(row)) for row in connection.execute(query).mappings()]

    def steps(self, run_id: str, *, after: int = -1, limit: int | None = None) -> list[StepRecord]:
        """Return a run's ended attempts, in order of `seq`, from the one after this."""
        query = select(_STEPS).where(_STEPS.c.run_id == run_id, _STEPS.c.seq > after)
        return cast(list[StepRecord], self._read(query.order_by(_STEPS.c.seq).limit(limit)))

    def definition(self, run_id: str) -> Definition | None:
        query = select(_PROGRAMS, _RUNS.c.flow, _RUNS.c.plans).where(
            _RUNS.c.id == run_id, _PROGRAMS.c.digest == _RUNS.c.program
        )
        for row in self._read(query):
            return Definition(row["digest"], row["text"], row["flow"], row["plans"] or {})
        return None

    def audited(
        self,
        *,
        since: float | None = None,
        until: float | None = None,
        workflow: str | None = None,
        tenant: str | None = None,
        labels: Mapping[str, str] = {},
        with_parent_labels: bool = False,
    ) -> Iterator[Audited]:
        """Stream the matching runs that ended from `since` to just before `until`, in no order."""

        def matching(runs: FromClause) -> list[ColumnElement[bool]]:
            return [
                *_having(runs, workflow=workflow, tenant=tenant),
                *terms.labelled(runs, labels),
                *([] if since is None else [runs.c.ended_at >= since]),
                *([] if until is None else [runs.c.ended_at < until]),
            ]

        def read(runs: Table, id: ColumnElement[str]) -> Select[Any]:
            has_parent = (
                exists().where(parents.c.id == runs.c.parent, *matching(parents))
                for parents in (_RUNS.alias(), _TOMBSTONES.alias())
            )
            parent = _RUNS.alias()
            facts_of_parent = select(parent.c.facts).where(parent.c.id == runs.c.parent)
            computed = {
                "id": id,
                "covered": case((runs.c.parent.is_(None), False), else_=or_(*has_parent)),
                "chain": type_coerce(runs.c.chain, Text),
                # Parsed row by row: a whole page of them would keep the garbage collector busy.
                "facts": type_coerce(runs.c.facts, Text),
                "parent_labels": facts_of_parent.scalar_subquery()
                if with_parent_labels
                else null(),
            }
            columns = [computed[n] if n in computed else runs.c[n] for n in Audited._fields]
            return select(*columns).where(*matching(runs))

        is_erased = ~exists().where(_RUNS.c.id == _TOMBSTONES.c.id)
        both = read(_RUNS, _RUNS.c.id), read(_TOMBSTONES, literal("")).where(is_erased)
        query = union_all(*both).execution_options(yield_per=_ROWS_AT_ONCE)
        with self._reporting("read"), self._engine.connect() as connection:
            for rows in connection.execute(query).partitions():
                for *plain, facts, above in rows:
                    yield Audited._make([*plain, parse(facts), (above or {}).get("labels", {})])

    def close(self) -> None:
        self._engine.dispose()

    def _first_run(self, query: Executable) -> RunRecord | None:
        rows = self._read(query)
        return _record(rows[0]) if rows else None

    def _value(self, query: Executable) -> Any:
        with self._reporting("read"), self._engine.connect() as connection:
            return connection.scalar(query)

    def _read(self, query: Executable) -> list[dict[str, Any]]:
        with self._reporting("read"), self._engine.connect() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        # The last three: a folder that cannot be made, a missing driver, an integer past 64 bits.
        except (SQLAlchemyError, OSError, ImportError, OverflowError) as error:
            # SQLAlchemy's own message and a driver's further lines quote users' data.
            message = str(error.orig if isinstance(error, StatementError) else error)
            cause = message.partition("\n")[0]
            if self._url.password:
                cause = cause.replace(self._url.password, "***")
            # A password can also be among the query's parameters.
            place = self._url.set(query={}).render_as_string(hide_password=True)
            kind = RowRefused if database.is_about_a_row(error) else HistoryError
            raise kind(f"Cannot {action} the history at {place}: {cause}") from None


def _row(run: RunRecord, summary: Summary) -> dict[str, Any]:
    row: dict[str, Any] = {**run, **summary._asdict()}
    if optional := {name: row.pop(name) for name in _OPTIONAL if name in row}:
        row["facts"] = {**summary.facts, **optional}
    return row


def _record(row: dict[str, Any]) -> RunRecord:
    facts = row.pop("facts")
    return cast(RunRecord, row | {name: facts[name] for name in _OPTIONAL if facts.get(name)})


def _followed(definition: Definition | None) -> dict[str, Any]:
    if definition is None:
        return dict.fromkeys(("program", "flow", "plans"))
    digest, _, flow, plans = definition
    return {"program": digest, "flow": flow, "plans": plans or None}


def _having(table: FromClause, **values: str | None) -> list[ColumnElement[bool]]:
    return [matches(table.c[name], value) for name, value in values.items() if value is not None]


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    # An unescaped `@` in a password spills the rest of it into the host, which messages show.
    if parsed is None or "@" in (parsed.host or ""):
        raise HistoryError(
            "The history URL is not a database URL. Set STRETTO_HISTORY_URL to one such as "
            "sqlite:///history.db, with any special characters in a password percent-encoded."
        )
    return parsed
