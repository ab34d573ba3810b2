"""Brings a database to the schema of this version of Stretto."""

import threading
from pathlib import Path

from sqlalchemy import Connection, Engine, column, inspect, select, table

from stretto.engine.archive.history.database import migrating
from stretto.engine.archive.history.errors import HistoryError

#: The newest revision. They count up, so a database can be judged without importing Alembic.
HEAD = "0006"
VERSION_TABLE = "stretto_schema_version"
MIGRATIONS = Path(__file__).with_name("migrations")

# Alembic keeps the migration in progress in module globals.
_alembic_lock = threading.Lock()


def upgrade(engine: Engine) -> None:
    """Run the migrations that the database lacks, all or none. Safe in many processes at once."""
    with engine.connect() as connection:
        if _is_current(connection):
            return

    from alembic import command  # slow to import, and needed once in a release
    from alembic.config import Config

    with _alembic_lock, engine.begin() as connection, migrating(connection):
        if not _is_current(connection):
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, HEAD)


def _is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table(VERSION_TABLE):
        return False
    versions = table(VERSION_TABLE, column("version_num"))
    revision: str = connection.scalar(select(versions)) or ""
    if revision > HEAD:
        raise HistoryError(
            f"The history database was written by a newer Stretto: its schema is {revision}, and "
            f"this version knows up to {HEAD}. Upgrade Stretto, or set STRETTO_HISTORY_URL to "
            "another database."
        )
    return revision == HEAD
