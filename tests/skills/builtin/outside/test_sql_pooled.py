"""Through PgBouncer, `sql` works and leaves nothing in the session that the next client gets."""

import psycopg
import pytest

import stretto
from tests.support.pgbouncer import pgbouncer

pytestmark = pytest.mark.heavy

SESSION = """
SELECT current_user, current_setting('default_transaction_read_only'),
    current_setting('search_path'), current_setting('statement_timeout'),
    coalesce(current_setting('app.tenant', true), ''),
    (SELECT count(*) FROM pg_prepared_statements),
    (SELECT count(*) FROM pg_class WHERE relpersistence = 't'),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
"""
LASTING = [
    ("SELECT set_config('app.tenant', 'acme', false)", "set_config(…, true)"),
    ("SELECT pg_advisory_lock(1)", "pg_advisory_xact_lock"),
    ("CREATE TEMP TABLE scratch AS SELECT 1", "ON COMMIT DROP"),
    ("PREPARE plan1 AS SELECT 1", "without the pooler"),
    ("COMMIT; SET statement_timeout = 5000", "SET LOCAL"),
]


def ask(url, query):
    with psycopg.connect(url, autocommit=True) as other:
        return other.execute(query).fetchall()


@pytest.fixture
def pooled(postgres, configure, monkeypatch):
    with pgbouncer(direct := postgres.new_database()) as url:
        monkeypatch.setenv("POOLED", url)
        monkeypatch.setenv("DIRECT", direct)
        reader = {"url_env": "POOLED", "read_only": True}
        configure(
            sql={
                "default": {"url_env": "POOLED"},
                "reader": reader,
                "direct": {"url_env": "DIRECT"},
            }
        )
        before = ask(url, SESSION)
        yield url
        assert ask(url, SESSION) == before


@pytest.mark.parametrize("transaction", [True, False])
def test_a_read_only_query_binds_itself_and_no_other_client(pooled, call, transaction):
    call("sql", query="CREATE TABLE notes (n integer)")
    reading = {"connection": "reader", "transaction": transaction}
    assert call("sql", query="SELECT * FROM notes", **reading)["count"] == 0
    for first in ("", "COMMIT;", "SET TRANSACTION READ WRITE;", "COMMIT; BEGIN READ WRITE;"):
        with pytest.raises(stretto.RunFailed, match="read-only"):
            call("sql", query=f"{first} INSERT INTO notes VALUES (1)", **reading)
    assert ask(pooled, "INSERT INTO notes VALUES (2) RETURNING n") == [(2,)]


def test_a_statement_can_be_repeated_in_call_after_call(pooled, call):
    call("sql", query="CREATE TABLE notes (n integer)")
    for n in range(2):
        call("sql", query="INSERT INTO notes VALUES ({n});" * 8, values={"n": n})
    call("sql", query="VACUUM notes", transaction=False)
    assert ask(pooled, "SELECT count(*), sum(n) FROM notes") == [(16, 8)]


def test_what_a_query_sets_holds_for_that_query_alone(pooled, call):
    query = """
        -- set the scene
        SET search_path = nowhere; set session statement_timeout = '7s'; SET ROLE pg_monitor;
        SELECT set_config('app.tenant', 'acme', true), 1 IN (1, 2), coalesce(null, false);
        CREATE TEMP TABLE scratch ON COMMIT DROP AS SELECT 1;
        SELECT current_setting('search_path') AS path, current_setting('statement_timeout') AS most,
            current_user AS role, current_setting('app.tenant') AS tenant
    """
    assert call("sql", query=query)["rows"] == [
        {"path": "nowhere", "most": "7s", "role": "pg_monitor", "tenant": "acme"}
    ]


def test_what_would_outlast_the_query_is_refused_only_behind_a_pooler(pooled, call):
    for query, fix in LASTING:
        with pytest.raises(stretto.RunFailed) as caught:
            call("sql", query=query)
        assert (caught.value.kind, fix in caught.value.message) == ("bad_input", True)
        call("sql", query=query, connection="direct")
    with pytest.raises(stretto.RunFailed, match="SET LOCAL"):
        call("sql", query="SET statement_timeout = 5000; VACUUM", transaction=False)
