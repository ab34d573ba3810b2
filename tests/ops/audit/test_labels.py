"""The audit filters and groups by label."""

import csv
from contextlib import closing

import pytest

from stretto.engine.archive.history.store import History
from stretto.ops.audit import words
from stretto.ops.audit.render.page import as_html
from stretto.ops.audit.render.spreadsheet import as_csv
from stretto.ops.audit.report import report
from tests.ops.audit.made_up import add, step


@pytest.fixture
def labelled(history_url):
    """A nightly run spends $1 itself, and calls a run for each of two customers."""
    with closing(History(history_url)) as history:
        night = add(history, [step("load", usd=1)], usd=7)
        ada = add(history, [step("bill", usd=1)], usd=2, parent=night, labels={"customer": "ada"})
        add(history, [step("mail", usd=1)], parent=ada, labels={"customer": "ada", "by": "post"})
        add(history, [step("bill", usd=4, failed=True)], parent=night, labels={"customer": "<b>"})
        yield history


def test_a_label_chooses_runs_whose_cost_counts_once(labelled):
    found = report(labelled, labels={"customer": "ada"})
    assert (found.runs, found.usd, words.scope(found)) == (2, 2, "customer=ada")
    assert report(labelled, labels={"customer": "ada", "by": "post"}).runs == 1


def test_each_value_gets_what_its_runs_spent_even_under_a_parent_without_it(labelled):
    found = report(labelled, group_by="customer")
    rows = [(one.name, one.count, one.failed, one.usd) for one in found.groups]
    assert rows == [("<b>", 1, 1, 4), ("ada", 2, 0, 2), ("", 1, 0, 1)] and found.usd == 7
    page = as_html(found, 10)
    assert "By customer" in page and "<b>" not in page


def test_grouping_adds_rows_to_the_csv_and_moves_no_column(labelled):
    plain, grouped = (as_csv(report(labelled, group_by=by)).splitlines() for by in (None, "by"))
    assert grouped[0] == plain[0]
    rows = [one["name"] for one in csv.DictReader(grouped) if one["table"] == "groups"]
    assert rows == ["(none)", "post"]
