import sqlite3
import threading
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest

from stretto import RunFailed
from tests.support.waiting import wait_for

AWKWARD = "O'Neil; -- 100% :a ? $1 {id} \\"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture
def connect(configure, monkeypatch):
    def connect(url, **options):
        monkeypatch.setenv("SHOP_URL", url)
        configure(sql={"default": {"url_env": "SHOP_URL", **options}})

    return connect


@pytest.fixture
def sql(call):
    return lambda query, **values: call("sql", query=query, values=values)


@pytest.fixture
def shop(new_database, connect, sql):
    """Both kinds of database, with two people. Calling it changes the connection's settings."""
    connect(url := new_database())
    sql(
        "CREATE TABLE people (id integer PRIMARY KEY, name text);"
        "INSERT INTO people VALUES (1, 'Ada'), (2, {name})",
        name=AWKWARD,
    )
    return partial(connect, url)


@pytest.fixture
def on_postgres(postgres, connect):
    connect(url := postgres.new_database())
    return url


def test_values_are_parameters_wherever_they_stand(shop, sql):
    conditions = {
        "name = {name}": [2],
        "name = '{name}'": [2],
        "id = '{id}'": [1],
        "name LIKE '%''{part};%'": [2],
        "id IN ({ids})": [1],
        "name not in ( {names} )": [2],
        "id IN ({none})": [],
        "id NOT IN ({none})": [1, 2],
        "(id = {null} OR {null} IS NULL) AND name <> '{other}'": [1, 2],
        "/* it's; {name} */ id > 0 -- {name}'\nORDER BY id LIMIT{id}": [1],
    }
    columns = (f"SELECT id FROM people WHERE {condition}" for condition in conditions)
    values = {"name": AWKWARD, "id": 1, "part": "Neil", "ids": [1, 3], "names": ["Ada", "'"]}
    found = [sql(query, **values, none=[], null=None)["rows"] for query in columns]
    assert [[row["id"] for row in rows] for rows in found] == list(conditions.values())


def test_a_decimal_is_a_number_and_bytes_are_bytes(shop, call_with):
    query = "SELECT id, length({b}) AS size, '{d}' AS text FROM people WHERE id + 0 > {d}"
    values = {"d": Decimal("1.50"), "b": b"\xff\x00"}
    found = call_with({"v": values}, "sql", query=query, values="${v}")
    assert found["rows"] == [{"id": 2, "size": 2, "text": "1.50"}]


@pytest.mark.heavy
def test_a_numeric_column_is_exact(on_postgres, call_with):
    query = "SELECT {d} AS long, 0.1 AS a, 0.2 AS b, 5::numeric AS c WHERE 0.1 = ANY({ds})"
    values = {"d": Decimal("0.12345678901234567890"), "ds": [Decimal("0.1")]}
    output = "${out.rows.map(r, [r.long, r.a + r.b, r.c / 2])}"
    found = call_with({"v": values}, "sql", output, query=query, values="${v}")
    assert found == [["0.12345678901234567890", "0.3", "2.5"]]


def test_sqlite_refuses_a_decimal_that_it_would_round(configure, call_with):
    configure(sql={"default": {"path": "a.db"}})
    with pytest.raises(RunFailed, match="more digits"):
        call_with({"d": Decimal(1) / 3}, "sql", query="SELECT {d}", values={"d": "${d}"})


def test_count_is_of_the_rows_returned_or_changed(shop, sql):
    assert sql("UPDATE people SET name = '{name}';", name=None) == {"rows": [], "count": 2}
    assert sql("SELECT * FROM people WHERE id = 9") == {"rows": [], "count": 0}
    assert sql("DELETE FROM people WHERE id = 1 RETURNING *") == {
        "rows": [{"id": 1, "name": None}],
        "count": 1,
    }


def test_columns_of_one_name_are_all_kept(shop, sql):
    assert sql("SELECT 1 AS id, 2 AS id, 3 AS id_2")["rows"] == [{"id": 1, "id_3": 2, "id_2": 3}]


def test_statements_share_a_transaction_unless_told_not_to(shop, call, fail, sql):
    query = "INSERT INTO people VALUES (3, 'Bo'); INSERT INTO people VALUES (1, 'Cy')"
    assert "unique constraint" in fail("sql", query=query).message.lower()
    assert sql("SELECT * FROM people")["count"] == 2
    fail("sql", {"retries": 2}, query=query, transaction=False)
    assert sql("SELECT * FROM people")["count"] == 3
    assert call("sql", query="VACUUM", transaction=False)["rows"] == []


def test_too_many_rows_fail_without_being_fetched_and_change_nothing(shop, fail, sql):
    shop(max_rows=1)
    for query in (f"{ENDLESS} SELECT * FROM n", "DELETE FROM people RETURNING id"):
        error = fail("sql", query=query)
        assert (error.kind, "`sql.default.max_rows`" in error.message) == ("bad_output", True)
    assert sql("SELECT count(*) AS n FROM people")["rows"] == [{"n": 2}]


def test_a_read_only_connection_refuses_writes(shop, fail, sql):
    shop(read_only=True)
    assert "readonly" in fail("sql", query="DELETE FROM people").message.replace("-", "")
    assert sql("SELECT * FROM people")["count"] == 2


def test_a_timeout_ends_the_statement_and_frees_its_locks(shop, fail, sql):
    query = f"DELETE FROM people; {ENDLESS} SELECT count(*) FROM n"
    assert fail("sql", {"timeout": 0.3}, query=query).kind == "timeout"
    assert sql("UPDATE people SET name = 'Bo'")["count"] == 2


def test_a_name_cannot_be_a_value(shop, fail):
    error = fail("sql", query='SELECT * FROM "{table}"', values={"table": "people"})
    assert (error.kind, "write names out" in error.message) == ("bad_input", True)
    assert "no statement" in fail("sql", query="; -- nothing").message


def test_a_secret_can_be_a_parameter_and_never_comes_back(shop, call, secret):
    query = "SELECT '{TOKEN}' AS token, length('{TOKEN}') AS size, '{REGION}' AS region"
    assert call("sql", query=query, secrets=["TOKEN", "REGION"])["rows"] == [
        {"token": "[redacted]", "size": len(secret), "region": "north"}
    ]


def test_sqlite_takes_a_path_and_keeps_to_it(configure, fail, sql):
    configure(sql={"default": {"path": "a?b.db"}})
    trigger = (
        "CREATE TABLE a (x); CREATE TABLE b (x);"
        "CREATE TRIGGER copy AFTER INSERT ON a BEGIN INSERT INTO b VALUES (new.x); END;"
        "INSERT INTO a VALUES ({x}); SELECT x, x'00ff' AS blob, 1e999 AS huge FROM b"
    )
    assert sql(trigger, x={"a": 1})["rows"] == [
        {"x": '{"a": 1}', "blob": "AP8=", "huge": "Infinity"}
    ]
    for query in ("ATTACH 'other.db' AS other", "VACUUM INTO 'other.db'"):
        assert "authoriz" in fail("sql", query=query, transaction=False).message
    assert [path.name for path in Path().glob("*.db")] == ["a?b.db"]
    assert "as text" in fail("sql", query="SELECT {n}", values={"n": 1 << 63}).message


def test_sqlite_waits_for_another_writer(configure, fail, sql):
    configure(sql={"default": {"path": "a.db"}})
    with closing(sqlite3.connect("a.db", isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert fail("sql", {"timeout": 0.4}, query="CREATE TABLE early (x)").kind == "timeout"
        (release := threading.Timer(0.3, other.commit)).start()
        found = sql("CREATE TABLE late (x); SELECT name FROM sqlite_schema")
        release.join()
    assert found["rows"] == [{"name": "late"}]


def test_a_result_is_bounded_in_bytes(configure, fail):
    configure(sql={"default": {"path": "a.db"}})
    assert "32 MiB" in fail("sql", query=f"{ENDLESS} SELECT zeroblob(1 << 20) FROM n").message


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ada:hush@127.0.0.1:1/shop",
        "postgresql://ada:hush%zz@127.0.0.1:1/shop",
        "postgresql://ada:a@hush@127.0.0.1:1/shop",
        "postgresql://ada:hush/a@127.0.0.1:1/shop",
    ],
)
def test_a_bad_url_is_refused_and_not_shown(connect, fail, url):
    connect(url)
    message = fail("sql", query="SELECT 1").message
    assert "URL" in message
    assert "hush" not in message


@pytest.mark.heavy
def test_postgres_types_become_json(on_postgres, sql):
    expected = {
        "12::numeric": "12",
        "1.50": "1.50",
        "0.12345678901234567891": "0.12345678901234567891",
        "'NaN'::float": "NaN",
        "DATE '{day}' + INTERVAL '{n} days'": "2030-01-03T00:00:00",
        "{doc}::jsonb": {"a": [1]},
        "{doc}::jsonb ? 'a'": True,
        "2 = ANY({ids})": True,
        "ARRAY[1.5]": ["1.5"],
        "'{1,2}'::int[]": [1, 2],
        "'\\x00ff'::bytea": "AP8=",
        "'1 hour'::interval": "PT1H",
        "int4range(1, 3)": "[1, 3)",
        "$a$it's; $$ $a$ || E'\\';' || {day}": "it's; $$ ';2030-01-01",
    }
    query = f"SELECT {', '.join(expected)}"
    [row] = sql(query, day="2030-01-01", n=2, doc={"a": [1]}, ids=[1, 2])["rows"]
    assert list(row.values()) == list(expected.values())


@pytest.mark.heavy
def test_postgres_is_told_of_a_timeout(on_postgres, fail, sql):
    assert fail("sql", {"timeout": 1}, query="SELECT pg_sleep(600)").kind == "timeout"
    sleeping = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait_for(lambda: not sql(sleeping)["count"], "the statement to end")


@pytest.mark.heavy
@pytest.mark.parametrize(("code", "attempts"), [("deadlock_detected", 2), ("unique_violation", 1)])
def test_only_what_may_pass_is_retried_on_postgres(on_postgres, fail, sql, code, attempts):
    sql("CREATE SEQUENCE attempts")
    fail("sql", {"retries": 1}, query=f"SELECT nextval('attempts'); DO $$BEGIN RAISE {code}; END$$")
    assert sql("SELECT last_value FROM attempts")["rows"] == [{"last_value": attempts}]
