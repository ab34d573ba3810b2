"""Clears deleted rows out of SQLite's files. PostgreSQL's are its operator's to clear.

Three places keep them. `secure_delete` zeroes a deleted row, and a checkpoint empties the
write-ahead log. But when SQLite moves rows between pages it can leave a copy in a page's unused
space, and only rewriting the whole file removes that.
"""

import time

from sqlalchemy import Connection, Engine

from stretto.engine.archive.history.errors import HistoryError

#: A file of up to so many bytes is rewritten at once.
SMALL = 4 * 2**20
#: A larger one waits a second for so many, and so rewrites take about a hundredth of the time.
_BYTES_A_SECOND = 2**20
#: Seconds for which it tries to empty the log.
_PATIENCE = 30


def scrub(engine: Engine) -> float | None:
    """If `rewrite` must follow, the seconds that it can wait."""
    if engine.dialect.name != "sqlite":
        return None
    with engine.connect() as connection:
        pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        if (size := int(connection.exec_driver_sql(pages).scalar_one())) > SMALL:
            _empty_log(connection)
            return size / _BYTES_A_SECOND
    rewrite(engine)
    return None


def rewrite(engine: Engine) -> None:
    if engine.dialect.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            _empty_log(connection)


def _empty_log(connection: Connection) -> None:
    # It waits for readers and writers, but not for another checkpoint.
    deadline = time.monotonic() + _PATIENCE
    while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
        if time.monotonic() > deadline:
            raise HistoryError(
                "The run's rows are deleted, but a long read of the history keeps them in SQLite's "
                "write-ahead log. Delete it again when that has ended, or leave that to a worker."
            )
        time.sleep(0.01)
