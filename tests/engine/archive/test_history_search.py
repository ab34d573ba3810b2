"""Whichever index leads a search, it finds what a look at every run would, and reads few runs."""

import random
from contextlib import closing
from itertools import combinations

import pytest
from sqlalchemy import event, select

from stretto.compose.labels import MAX_LABELS
from stretto.engine.archive.history import search, terms
from stretto.engine.archive.history.store import History
from stretto.engine.archive.history.terms import TERMS
from tests.engine.archive.test_history_store import run
from tests.engine.archive.test_history_values import first_release

#: Each filter, and what it means.
FILTERS = [
    ({"tenant": "a"}, lambda one: one["tenant"] == "a"),
    ({"workflow": "x"}, lambda one: one["workflow"] == "x"),
    ({"status": "failed"}, lambda one: one["status"] == "failed"),
    ({"parent": ""}, lambda one: one["parent"] is None),
    ({"parent": "p"}, lambda one: one["parent"] == "p"),
    ({"labels": {"n": "1"}}, lambda one: one["labels"]["n"] == "1"),
    ({"labels": {"n": "0", "m": "1"}}, lambda one: one["labels"] == {"n": "0", "m": "1"}),
    ({"key": "Order-1"}, lambda one: one["key"] == "Order-1"),
    ({"key_contains": "DER-"}, lambda one: one["key"] in ("Order-1", "order-2")),
    ({"among": [f"r{n:03}" for n in range(70)]}, lambda one: one["id"] < "r070"),
    ({"since": 10}, lambda one: one["created_at"] >= 10),
]


@pytest.fixture
def history(history_url):
    with closing(History(history_url)) as history:
        yield history


def ids(history, **filters):
    return [one["id"] for one in history.runs(**filters)]


@pytest.mark.heavy
@pytest.mark.parametrize("sample", [3, 1000])
def test_any_three_filters_find_the_runs_that_fit_page_by_page(history, monkeypatch, sample):
    monkeypatch.setattr(search, "_SAMPLE", sample)
    pick = random.Random(0).choice
    runs = [
        run(f"r{n:03}", tenant=pick("ab"), workflow=pick("xy"), parent=pick([None, "p"]))
        | {"status": pick(["failed", "succeeded"]), "created_at": n // 3}
        | {"key": pick([None, "Order-1", "order-2", "other"])}
        | {"labels": {"n": pick("01"), "m": pick("01")}}
        for n in range(120)
    ]
    history.save(runs, [])
    for chosen in (some for size in (1, 2, 3) for some in combinations(FILTERS, size)):
        filters = {name: value for one, _ in chosen for name, value in one.items()}
        if len(filters) < len(chosen):
            continue
        found, before = [], None
        while page := history.runs(**filters, before=before, limit=14):
            found += [one["id"] for one in page]
            before = page[-1]["created_at"], page[-1]["id"]
        fitting = [one["id"] for one in runs[::-1] if all(fits(one) for _, fits in chosen)]
        assert found == fitting, filters


def test_part_of_a_key_is_found_in_any_case_and_has_no_wildcards(history):
    keys = ["Straße-7", "ЗАКАЗ/9", "50%_off", "50 x off", "a\\b", "nul\0\ud800"]
    history.save([run(f"r{n}", key=key) for n, key in enumerate(keys)], [])
    for number, part in [(0, "STRASSE"), (1, "каз/"), (2, "0%"), (2, "_"), (4, "\\"), (5, "L\0")]:
        assert ids(history, key_contains=part) == [f"r{number}"]


def test_a_retried_run_is_found_by_its_new_status_whichever_copy_comes_last(history):
    first = run(status="failed", labels={"customer": "42"})
    for copy in (first, first | {"status": "succeeded", "ended_at": 2e9}, first):
        history.save([copy], [])
    assert ids(history, labels={"customer": "42"}, status="succeeded") == ["r1"]
    assert ids(history, labels={"customer": "42"}, status="failed") == []


def test_the_keys_of_the_first_release_can_be_searched(history_url):
    first_release(history_url)
    with closing(History(history_url)) as history:
        assert ids(history, key_contains="DER-1", tenant="acme", status="succeeded") == ["r1"]


@pytest.mark.parametrize(
    ("filters", "index"),
    [
        ({"parent": ""}, "runs_by_created"),
        ({"status": "failed", "parent": ""}, "runs_by_outcome"),
        ({"tenant": "a", "status": "failed"}, "runs_by_tenant"),
        ({"workflow": "x", "status": "failed"}, "runs_by_workflow"),
        ({"tenant": "a", "workflow": "x", "status": "failed"}, "runs_by_names"),
        ({"tenant": "a", "key": "k", "status": "failed"}, "runs_by_key_prefix"),
        ({"parent": "p", "tenant": "a", "status": "failed"}, "runs_by_parent"),
        ({"labels": {"a": "b"}, "status": "failed"}, "run_terms_by_term"),
        ({"key_contains": "k"}, "run_terms_by_term"),
    ],
)
def test_each_search_is_led_by_the_index_that_is_meant_for_it(tmp_path, filters, index):
    plans = []

    def explain(connection, cursor, statement, parameters, *_):
        found = cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
        plans.append(" ".join(row[-1] for row in found))

    with closing(History(f"sqlite:///{tmp_path}/history.db")) as history:
        event.listen(history._engine, "before_cursor_execute", explain)
        history.runs(**filters, since=1, before=(9, "r"))
    assert f"INDEX stretto_{index} " in plans[-2 if "terms" in index else -1]
    assert not any("SCAN stretto" in plan for plan in plans)


@pytest.mark.parametrize("other", [{"labels": {"plan": "free"}}, {"tenant": "t0"}])
def test_runs_with_every_label_are_passed_over_in_the_index(tmp_path, other):
    """Half have the one filter and half the other. Counts the rows that get past the index."""
    chance = random.Random(0)
    runs = [
        run(f"r{n}", tenant=f"t{n % 2}")
        | {"labels": {f"l{one}": str(chance.random()) for one in range(MAX_LABELS - 2)}}
        for n in range(100)
    ]
    for number, one in enumerate(runs):
        one["labels"] |= {"region": ["eu", "us"][number % 2], "plan": ["free", "paid"][number % 2]}
    wanted = terms.signature(terms.of_labels(other.get("labels", {})), tenant=other.get("tenant"))
    leading = select(TERMS.c.run_id).where(TERMS.c.term.in_(terms.of_labels({"region": "us"})))
    with closing(History(f"sqlite:///{tmp_path}/history.db")) as history:
        history.save(runs, [])
        with history._engine.connect() as connection:
            assert len(connection.execute(leading).all()) == 50
            assert not connection.execute(leading.where(*terms.may_fit(wanted))).all()


def test_runs_with_and_without_labels_are_saved_together(history):
    history.save([run("a", key="k"), run("b", key="k", labels={"n": "1", "m": "2"})], [])
    assert ids(history, key_contains="k") == ["b", "a"]
    assert ids(history, key_contains="k", labels={"n": "1", "m": "2"}) == ["b"]


@pytest.mark.heavy
def test_postgres_stops_at_a_full_page_when_common_labels_meet(postgres):
    plans = []

    def explain(connection, cursor, statement, parameters, *_):
        if "&" in statement:
            plans.extend(cursor.connection.execute(f"EXPLAIN {statement}", parameters))

    labels = [{"a": "1", "b": "1", "own": str(n)} for n in range(1000)]
    with closing(History(postgres.new_database())) as history:
        history.save([run(f"r{n}", labels=one) for n, one in enumerate(labels)], [])
        with history._engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE")
        event.listen(history._engine, "before_cursor_execute", explain)
        assert len(history.runs(labels={"a": "1", "b": "1"})) == 50
    assert "Backward using stretto_run_terms_by_term" in str(plans) and "Sort" not in str(plans)


@pytest.mark.heavy
def test_postgres_vacuums_the_terms_early(postgres):
    query = "SELECT reloptions FROM pg_class WHERE relname = 'stretto_run_terms'"
    with closing(History(postgres.new_database())) as history, history._engine.begin() as link:
        assert link.exec_driver_sql(query).scalar() == [
            "autovacuum_vacuum_insert_scale_factor=0.02"
        ]
