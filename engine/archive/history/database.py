"""Everything in which SQLite and PostgreSQL differ."""

import sqlite3
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    QueuePool,
    Select,
    Table,
    create_engine,
    event,
    func,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.dialects.sqlite.base import SQLiteCompiler
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, StatementError

from stretto.engine.archive.history.columns import matches, prefix
from stretto.engine.archive.history.errors import HistoryError
from stretto.skills.extras import MissingExtra

#: Seconds that a SQLite writer waits for another, which may be storing a 100 MiB output.
_BUSY_TIMEOUT = 30.0
_SCHEMA_LOCK, _ERASURE_LOCK = zlib.crc32(b"stretto_schema"), zlib.crc32(b"stretto_erasure")


def connect(url: URL) -> Engine:
    """Return an engine that threads can share."""
    match url.get_backend_name():
        case "sqlite":
            engine = _connect_sqlite(url)
            engine.dialect.statement_compiler = _HintingCompiler
            return engine
        case "postgresql" | "postgres":  # Many hosts hand out the shorter name.
            return _connect_postgres(url)
        case other:
            raise HistoryError(f"History needs SQLite or PostgreSQL, and its URL names {other}.")


def _connect_postgres(url: URL) -> Engine:
    driver = url.drivername.partition("+")[2] or "psycopg"
    try:
        engine = create_engine(url.set(drivername=f"postgresql+{driver}"), pool_pre_ping=True)
    except ImportError:
        if driver == "psycopg":
            raise HistoryError(str(MissingExtra("History on PostgreSQL", "postgres"))) from None
        raise HistoryError(f"The history's URL names the driver {driver}. Install it.") from None
    if driver == "psycopg":
        from stretto.engine.archive.history import postgres

        event.listen(engine, "do_connect", postgres.connect)
    return engine


def _connect_sqlite(url: URL) -> Engine:
    options = {"timeout": _BUSY_TIMEOUT, "check_same_thread": False}
    if not url.database or url.database == ":memory:":
        # Each connection would get a database of its own, so threads take turns with one.
        return create_engine(
            url, connect_args=options, poolclass=QueuePool, pool_size=1, max_overflow=0
        )
    if "uri" not in url.query:
        _make_private(Path(url.database))
    engine = create_engine(url, connect_args=options)
    event.listen(engine, "connect", _use_wal)
    event.listen(engine, "connect", _zero_deleted_rows)
    return engine


def _make_private(file: Path) -> None:
    """SQLite would let every user read it. The files that it adds beside it get the same mode."""
    file.parent.mkdir(parents=True, exist_ok=True)
    # Only a new file is opened: closing one drops the locks that this process holds on it.
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
    for one in (Path(f"{file}{suffix}") for suffix in ("", "-wal", "-shm")):
        # One that is shared with a group alone, or is another user's, is as someone chose.
        with suppress(OSError):
            if one.is_file() and one.stat().st_mode & stat.S_IROTH:
                one.chmod(0o600)


def _use_wal(connection: sqlite3.Connection, _: object) -> None:
    # When two connections switch a new file at once, SQLite fails one without its usual wait.
    deadline = time.monotonic() + _BUSY_TIMEOUT
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL").close()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _zero_deleted_rows(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA secure_delete=ON").close()


@contextmanager
def migrating(connection: Connection) -> Iterator[None]:
    """Keep other processes from migrating until this transaction ends, however long it takes."""
    with _patience(connection):
        if connection.dialect.name == "sqlite":
            # Left to itself, the driver would also run DDL outside any transaction.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
            bound_locks(connection)
            connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
        yield


def _patience(connection: Connection) -> AbstractContextManager[None]:
    if connection.dialect.driver != "psycopg":
        return nullcontext()
    from stretto.engine.archive.history import postgres

    return postgres.patiently(connection.connection.driver_connection)


def bound_locks(connection: Connection) -> None:
    """Keep this transaction's rows from staying locked for ever if its process freezes."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")


def order_erasures(connection: Connection, *, is_erasing: bool) -> None:
    """Begin a transaction that erases, or one that saves. The two kinds never overlap."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        return
    bound_locks(connection)
    lock = func.pg_advisory_xact_lock if is_erasing else func.pg_advisory_xact_lock_shared
    connection.execute(select(lock(_ERASURE_LOCK)))


def insert(engine: Engine, table: Table) -> sqlite.Insert | postgresql.Insert:
    """Return an INSERT that can take an ON CONFLICT clause."""
    return sqlite.insert(table) if engine.dialect.name == "sqlite" else postgresql.insert(table)


def led_by(query: Select[Any], table: Table, index: str) -> Select[Any]:
    """SQLite has no statistics to choose an index by. PostgreSQL does, and takes no such hint."""
    return query.with_hint(table, f"INDEXED BY {index}", "sqlite")


def beginning_from(
    connection: Connection, query: Select[Any], column: ColumnElement[Any], text: str
) -> Select[Any]:
    """With `column == text`, in an order that only an index which begins with it can give.

    Else PostgreSQL goes through all runs by time, if it takes the text for a common one.
    """
    if connection.dialect.name == "sqlite":
        return query.where(matches(column, text))
    return query.where(matches(column, text, as_list=True)).order_by(prefix(column).desc())


def skip_compiling(connection: Connection) -> None:
    """PostgreSQL would take longer to compile a search than to carry it out."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL jit = off")


def keep_to_indexes(connection: Connection) -> None:
    """For a page that should come in an index's order, however few rows PostgreSQL expects.

    It takes each test of bits for a rare one, and would then read and sort every row that fits.
    """
    if connection.dialect.name == "postgresql":
        off = (func.set_config(f"enable_{way}", "off", True) for way in ("bitmapscan", "seqscan"))
        connection.execute(select(*off))


class _HintingCompiler(SQLiteCompiler):
    def get_from_hint_text(self, table: object, text: str | None) -> str | None:
        return text


def is_about_a_row(error: Exception) -> bool:
    """Whether the same statement may succeed with other values."""
    if isinstance(error, DBAPIError):
        # PostgreSQL's classes for a size limit, and for an error that a trigger raises.
        refused = str(getattr(error.orig, "sqlstate", "")).startswith(("54", "P0"))
        return refused or isinstance(error, DataError | IntegrityError)
    return isinstance(error, StatementError | OverflowError)  # The driver could not send it.
