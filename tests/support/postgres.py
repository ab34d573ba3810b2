"""A real PostgreSQL, and fixtures that hold both databases to one suite."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pytest

from benchmarks.harness.servers import Postgres, postgres_folder


def require_postgres():
    if not postgres_folder():
        if os.environ.get("CI"):
            pytest.fail("There is no PostgreSQL, and CI must test on a real one.")
        pytest.skip("There is no PostgreSQL. scripts/ensure-postgres.sh installs one.")


class PostgresServer(Postgres):
    def new_database(self):
        import psycopg

        name = f"test_{uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"


@pytest.fixture(scope="session")
def postgres():
    require_postgres()
    # Not pytest's folder, which the server cannot enter when it runs as `nobody`.
    with TemporaryDirectory(prefix="stretto-postgres-") as folder:
        # What it has confirmed must outlive a crash of its processes, though not of the machine.
        server = PostgresServer(Path(folder), synchronous_commit="on", fsync="off")
        server.start()
        try:
            server.ready()
            yield server
        finally:
            server.stop()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.heavy)])
def new_database(request, tmp_path):
    """Makes an empty database, and returns its URL."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database
    return lambda: f"sqlite:///{tmp_path}/{uuid4().hex}.db"


@pytest.fixture
def history_url(new_database):
    return new_database()
