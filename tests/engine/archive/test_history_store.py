"""History keeps what it is given, once, whoever else is using the database."""

import json
import sqlite3
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, inspect
from sqlmodel import SQLModel

from stretto.engine.archive.history import schema, tables
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.archive.history.records import Definition
from stretto.engine.archive.history.store import History
from stretto.engine.ledger.reports import RunRecord, StepRecord


def run(id="r1", **changes):
    record = RunRecord(
        id=id,
        tenant="acme",
        workflow="answer",
        version=3,
        key=None,
        parent=None,
        status="succeeded",
        created_at=1_700_000_000.123456,
        started_at=None,
        ended_at=1_700_000_002.5,
        output='{"answer": 42}',
        error=None,
        tokens=2**40,
        usd=0.1,
        steps=2,
        repairs=0,
    )
    return record | changes


def step(seq=1, **changes):
    record = StepRecord(
        run_id="r1",
        seq=seq,
        path="2/each[17]/0",
        id=None,
        kind="skill",
        skill="summarize",
        status="succeeded",
        attempt=1,
        started_at=1_700_000_001.0,
        ended_at=1_700_000_002.0,
        waited=0.25,
        tokens=7,
        usd=0.001,
        error=None,
        detail={"guards": [{"cache": "miss"}]},
    )
    return record | changes


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


def identity(url):
    with closing(History(url)) as history:
        return history.identity


@pytest.fixture
def path(tmp_path):
    return tmp_path / "history.db"


@pytest.fixture
def url(path):
    return f"sqlite:///{path}"


@pytest.fixture
def history(history_url):
    with closing(History(history_url)) as history:
        yield history


@pytest.fixture
def on_file(url):
    with closing(History(url)) as history:
        yield history


def test_records_come_back_as_they_were_saved(history, history_url):
    failed = run("r2", status="failed", output=None, error={"kind": "timeout"}, parent="r1")
    history.save([run(), failed], [step(2), step(1), step(1, run_id="r2")])
    with closing(History(history_url)) as reopened:
        assert [reopened.run("r1"), reopened.run("r2")] == [run(), failed]
        assert reopened.steps("r1") == [step(1), step(2)]


def test_runs_share_a_program_and_keep_their_own_plans_and_steps_come_in_pages(history):
    plain = Definition("digest", '{"é": 1}', "main", {})
    planned = plain._replace(flow="child", plans={"0/plan[1]": "[]"})
    history.save([run()], [step(0), step(1), step(2)], definitions={"r1": plain})
    history.save([run("r2"), run("r3")], [], definitions={"r2": planned})
    assert [history.definition(id) for id in ("r1", "r2", "r3")] == [plain, planned, None]
    assert history.steps("r1", limit=1) + history.steps("r1", after=0) == history.steps("r1")


def test_an_unknown_run_has_no_record(history):
    history.save([], [])
    assert history.run("r1") is None
    assert history.run_by_key("acme", "order-17") is None
    assert history.runs() == history.steps("r1") == []


def test_a_repeated_step_is_ignored_and_only_a_later_end_replaces_a_run(history):
    first = run(status="failed", error={"kind": "timeout"}, ended_at=1_700_000_001.0)
    history.save([first], [step(1)])
    history.save([run(steps=3), run(steps=4)], [step(1, tokens=0), step(2), step(2, tokens=0)])
    history.save([first], [])
    assert history.run("r1") == run(steps=4)
    assert history.steps("r1") == [step(1), step(2)]


@pytest.mark.parametrize("flaw", [{"path": None}, {"attempt": 2**70}, {"detail": {"a": {1}}}])
def test_a_batch_is_saved_whole_or_not_at_all(history, flaw):
    with pytest.raises(HistoryError, match="Cannot write") as caught:
        history.save([run()], [step(1), step(2, **flaw)])
    assert "summarize" not in str(caught.value)
    assert history.runs() == history.steps("r1") == []


@pytest.mark.parametrize("text", ["a\0b", "\udc80\\x00é", "\x1b[1m\\n", "日本語 🎻", "'; --", ""])
def test_any_text_can_be_stored_and_looked_up(history, text):
    odd_run = run(text, tenant=text, workflow=text, key=text, output=text, error={text: text})
    odd_step = step(run_id=text, id=text, skill=text, error={"message": text}, detail={text: 1})
    history.save([odd_run, run()], [odd_step])
    assert history.run(text) == history.run_by_key(text, text) == odd_run
    assert history.runs(workflow=text) == [odd_run | {"output": None}]
    assert history.steps(text) == [odd_step]


def test_the_largest_output_is_kept(history):
    output = json.dumps("x" * (100 << 20))
    history.save([run(output=output)], [])
    intact = history.run("r1")["output"] == output
    assert intact


def test_runs_are_found_by_the_start_of_their_ids(history):
    history.save([run(id) for id in ("08f", "09", "090", "09f", "0a0")], [])
    assert sorted(history.ids_beginning("09")) == ["09", "090", "09f"]


def test_a_key_finds_the_tenants_newest_run(history):
    newest = run("a", key="order-17", created_at=2.0)
    older = run("b", key="order-17", created_at=1.0)
    foreign = run("c", key="order-17", created_at=3.0, tenant="globex")
    history.save([newest, older, foreign], [])
    assert history.run_by_key("acme", "order-17") == newest


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "bcda"),
        ({"limit": 2}, "bc"),
        ({"since": 2.0}, "bcd"),
        ({"tenant": "acme"}, "cda"),
        ({"status": "failed"}, "c"),
        ({"tenant": "acme", "workflow": "answer"}, "ca"),
    ],
)
def test_runs_are_listed_newest_first_without_their_output(history, filters, expected):
    runs = {
        "a": run("a", created_at=1.0),
        "b": run("b", created_at=4.0, tenant="globex"),
        "c": run("c", created_at=3.0, status="failed"),
        "d": run("d", created_at=2.0, workflow="triage"),
    }
    history.save(list(runs.values()), [])
    assert history.runs(**filters) == [runs[id] | {"output": None} for id in expected]


def test_pages_of_runs_meet_without_a_gap_even_among_runs_of_one_moment(history):
    history.save([run(f"r{n}", created_at=1_700_000_000.001 + n // 4) for n in range(10)], [])
    seen, before = [], None
    while page := history.runs(before=before, limit=3):
        seen += [one["id"] for one in page]
        before = page[-1]["created_at"], page[-1]["id"]
    assert seen == [f"r{n}" for n in reversed(range(10))]


@pytest.mark.parametrize("in_memory", [False, True])
def test_threads_can_share_one_history(history_url, in_memory):
    with closing(History("sqlite://" if in_memory else history_url)) as history:

        def save_and_read(n):
            history.save([run(f"r{n}")], [step(n), step(0)])
            return history.run(f"r{n}")

        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(save_and_read, range(64))) == [run(f"r{n}") for n in range(64)]
        assert history.steps("r1") == [step(n) for n in range(64)]


def test_each_database_has_a_lasting_identity_of_its_own(url, tmp_path):
    assert identity(url) == identity(url) != identity(f"sqlite:///{tmp_path}/new/folder/other.db")


@pytest.mark.heavy
def test_processes_that_open_a_new_database_at_once_create_one_schema(new_database):
    opener = (
        "import sys; from stretto.engine.archive.history.store import History\n"
        "for url in sys.stdin: print(History(url.strip()).identity, flush=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        openers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", opener], **pipes))
            for _ in range(3)
        ]
        for _ in range(12):
            url = new_database()
            for process in openers:
                print(url, file=process.stdin, flush=True)
            assert {process.stdout.readline().strip() for process in openers} == {identity(url)}


def test_a_reader_does_not_wait_for_a_writer(on_file, path):
    on_file.save([run()], [])
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert identity(f"sqlite:///{path}") == on_file.identity
        assert on_file.run("r1") == run()


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection")
def test_the_migrations_give_exactly_the_models_schema(history, history_url, new_database):
    def indexes(engine, table):
        if engine.dialect.name != "sqlite":
            return inspect(engine).get_indexes(table)
        # SQLAlchemy cannot read SQLite's indexes of expressions.
        query = f"SELECT sql FROM sqlite_master WHERE type = 'index' AND tbl_name = '{table}'"
        return {str(text).replace('"', "") for (text,) in sql(engine.url.database, query)}

    def describe(engine):
        inspector = inspect(engine)
        description = {
            name: (
                [column | {"type": str(column["type"])} for column in inspector.get_columns(name)],
                inspector.get_pk_constraint(name),
                indexes(engine, name),
                inspector.get_foreign_keys(name),
                inspector.get_unique_constraints(name),
                inspector.get_check_constraints(name),
            )
            for name in set(inspector.get_table_names()) - {schema.VERSION_TABLE}
        }
        engine.dispose()
        return description

    modelled = create_engine(new_database())
    tables.metadata.create_all(modelled)
    assert describe(create_engine(history_url)) == describe(modelled)
    assert ScriptDirectory(schema.MIGRATIONS).get_heads() == [schema.HEAD]


def test_it_shares_a_database_with_a_users_own_tables(path, url):
    sql(path, "CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num")
    History(url).close()
    names = {name for (name,) in sql(path, "SELECT tbl_name FROM sqlite_master")}
    assert {name for name in names if not name.startswith("stretto_")} == {"alembic_version"}
    assert sql(path, "SELECT * FROM alembic_version") == [("theirs",)]
    assert names.isdisjoint(SQLModel.metadata.tables)


def test_a_migration_that_fails_leaves_nothing_behind(path, url):
    sql(path, "CREATE TABLE stretto_steps (theirs)")
    with pytest.raises(HistoryError, match="already exists"):
        History(url)
    assert sql(path, "SELECT name FROM sqlite_master") == [("stretto_steps",)]


def test_a_database_from_a_newer_version_is_refused(on_file, path, url):
    sql(path, f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(HistoryError, match=r"newer Stretto.*9999.*Upgrade"):
        History(url)


def test_slow_imports_happen_only_when_needed(on_file, url):
    loaded = "; import sys; print(sorted({'alembic', 'sqlalchemy'} & sys.modules.keys()))"
    assert python("import stretto.engine.archive.history.records" + loaded) == "[]"
    opening = f"from stretto.engine.archive.history.store import History; History({url!r}).close()"
    assert python(opening + loaded) == "['sqlalchemy']"


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("sqlite:///{path}", "not a database"),
        ("sqlite:///{path}/below/history.db", "Cannot open"),
        ("sqlite://me:hunter2@/{path}", "Cannot open"),
        ("postgresql+nothing://me:hunter2@/db?password=hunter2", "Cannot open"),
        ("postgresql+nothing://me:p@hunter2@/db", "not a database URL"),
        ("postgresql+nothing://me:hunter2/db", "not a database URL"),
        ("mysql://me:hunter2@/db", "SQLite or PostgreSQL"),
        ("hunter2", "not a database URL"),
    ],
)
def test_an_unusable_database_is_reported_without_its_password(path, template, cause):
    path.write_text("This file holds something else altogether.")
    with pytest.raises(HistoryError, match=cause) as caught:
        History(template.format(path=path))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
