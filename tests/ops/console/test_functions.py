"""The pages of workflow functions and their runs, and the form for signals."""

import re
from contextlib import closing
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from stretto.compose.parse import parse_workflow
from stretto.engine.archive.shape import Shape
from stretto.engine.ledger.reports import Event
from stretto.ops.console.graph.context import DrawingContext
from stretto.ops.console.graph.drawing import draw
from stretto.ops.console.run.trace import Trace
from tests.engine.interpreter.functions.test_changing_code import deploy, in_flight, waiting
from tests.ops.console.markup import MARKUP
from tests.ops.console.test_run_page import expire
from tests.ops.console.visitor import Visitor, cards, words
from tests.support import functions
from tests.support.api import serving
from tests.support.steps import failure, until
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def api(fleet):
    with serving(fleet, STRETTO_EMBED_MODEL="none") as api:
        yield api


@pytest.fixture(scope="module")
def admin(api):
    with closing(Visitor(api.url)) as visitor:
        visitor.follow_redirects = True
        yield visitor


def drawn(page):
    """In reading order, each card's name and status."""
    found = cards(page).items()
    return [f"{re.sub(r'^0/@?|/0$', '', path)} {status}" for path, status in found if path != "0"]


def send(admin, page, value):
    action, hidden = re.search(
        r'action="/console/([^"]*/signal)"[^>]*>(.*?)<div', page, re.S
    ).groups()
    fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', hidden))
    return admin.post(action, data=fields | {"value": value})


def test_a_failed_run_and_its_retry_are_drawn_alike_live_and_from_history(fleet, admin):
    run = fleet.client.submit(functions.saga, {"unless": (gate := uuid4().hex)})
    failure(run)
    done = ["do[0] succeeded", "reserve[0] succeeded", "tidy[0] succeeded"]
    undo = "flow.undo:release[0]/0/undo succeeded"
    assert drawn(admin.run(run)) == [*done, "do[1] failed", undo]
    panel = words(admin.run(run, "0/@do[1]/0"))
    assert "ConnectionError shut" in panel and "Inputs JSON" in panel
    assert admin.value(run, "inputs", "0/@do[1]/0") == {"value": "first", "unless": gate}
    assert admin.value(run, "result", "0/@do[0]/0") == "first"
    assert admin.value(run, "inputs", "0") == {"unless": gate, "pass_hold": False}
    assert admin.get(f"runs/{run.id}", params={"step": "0/@do[9]/0"}).status_code == 404

    fleet.open_gate(gate)
    admin.post(f"runs/{run.id}/retry")
    run.result(60)
    assert drawn(admin.run(run)) == ["do[0] reused", done[1], "tidy[0] reused", "do[1] succeeded"]
    expire(fleet, run)
    assert drawn(admin.run(run)) == [*done, "do[1] succeeded"]


def test_a_retry_no_longer_shows_the_way_that_the_failure_took(fleet, admin):
    run = fleet.client.submit(functions.apologetic, {"unless": (gate := uuid4().hex)})
    failure(run)
    assert drawn(admin.run(run)) == ["do[0] failed", "tidy[0] succeeded"]
    fleet.open_gate(gate)
    run.retry().result(60)
    assert drawn(admin.run(run)) == ["do[0] succeeded", "tidy[1] succeeded"]


def test_a_fork_is_offered_after_an_awaited_step_without_a_state(fleet, admin):
    run = fleet.client.submit(functions.composed, {"count": 2})
    result = run.result(60)
    assert "Fork from here" not in admin.run(run, "0")
    page = admin.run(run, child := "0/@priced[0]/0")
    assert "Fork from here" in page and "Open the child run" in page and "fork-state" not in page
    forked = admin.post(f"runs/{run.id}/fork", data={"at": child})
    fork = fleet.client.get(forked.url.path.rpartition("/")[2])
    assert fork.result(60) == result
    statuses = [one.split()[1] for one in drawn(admin.run(fork))]
    assert statuses == ["reused"] * 3 + ["succeeded"] * 3


def test_a_wide_gather_is_folded_and_any_branch_can_be_shown(fleet, admin):
    run = fleet.client.submit(functions.staged, {"count": 110})
    run.result(120)
    for _ in ("live", "from history"):
        page = admin.run(run)
        assert words(page).count("110 of 110 done") == 2 and len(cards(page)) < 15
        page = admin.page(f"runs/{run.id}/pass", of="0/stage[1]", kind="branch", number=105)
        first, second = (one for one in cards(page) if re.match(r"0/@(reserve|tidy\[(?!110))", one))
        assert first == "0/@reserve[105]/0"
        assert first in cards(admin.run(run, second))
        assert "of 0 to 109" in words(admin.run(run, "0/stage[1]"))
        if run.has_past():
            expire(fleet, run)


def test_a_signal_is_sent_once_from_the_form_and_a_misfit_is_shown(fleet, admin, api):
    run = fleet.client.submit(functions.parent_of, {"name": "tally", "inputs": {}})
    until(run, "waiting")
    page = admin.run(run)
    assert "Waiting for the signal 'amount'" in words(page)
    with closing(Visitor(api.url, api.new_key("read"))) as reader:
        assert "/signal" not in reader.run(run)
        assert send(reader, page, "1").status_code == 403
    assert "not valid JSON" in words(send(admin, page, MARKUP).text)
    assert "was sent" in send(admin, page, '"many"').text
    assert "was not sent" in send(admin, page, "1").text
    wait_for(lambda: re.search("1 signal set aside: amount.*Send the", words(admin.run(run))))
    send(admin, admin.run(run), "0")
    assert run.result(60) == 0


def test_a_files_receive_step_is_named_and_refuses_what_does_not_fit(fleet, admin):
    run = fleet.submit({"receive": "paid", "schema": {"type": "integer"}})
    until(run, "waiting")
    page = admin.run(run)
    assert "paid Waiting for the signal paid" in words(page)
    refused = send(admin, page, '"five"')
    assert refused.is_client_error and "does not fit" in refused.text
    send(admin, page, "5")
    assert run.result(60) == 5
    assert "/signal" not in admin.run(run)


@pytest.mark.heavy
def test_a_wait_for_code_names_the_line(new_cluster):
    [run] = in_flight(cluster := new_cluster(), 1)
    deploy(cluster, "await do.step(2)")
    run.signal("go")
    line = waiting(run, "code").name
    with serving(cluster) as api, closing(Visitor(api.url)) as admin:
        wait_for(lambda: f"agrees with its past: {line}." in words(admin.run(run)))
        wait_for(lambda: "For code that agrees" in words(admin.page("runs")))


def test_restarts_are_marked(fleet, admin):
    run = fleet.client.submit(functions.endless)
    for amount in (1, 2, 3, 0):
        run.signal("amount", amount)
    run.result(60)
    for _ in ("live", "from history"):
        page = admin.run(run)
        assert [one.partition("[")[0] for one in drawn(page)] == [
            *("flow.receive:amount", "do", "flow.receive:amount")
        ]
        assert re.findall(r"<title>Restart (\d)", page) == ["2", "3"]
        if run.has_past():
            expire(fleet, run)


def test_a_published_function_is_listed_and_started_from_its_form(fleet, admin):
    assert "priced function Adds fees" in words(admin.page("workflows"))
    assert "priced workflow Adds fees" in words(admin.page("skills", q="fees"))
    assert "/console/workflows/priced" in admin.page("skills/priced")
    assert 'value="priced@0"' in admin.page("workflows/priced")
    fields = {"workflow": "priced@0", "f0-0": "1", "f0-1": "1", "f1": "2"}
    run = fleet.client.get(admin.post("runs", data=fields).url.path.rpartition("/")[2])
    assert str(run.result(60)["total"]) == "10.98"


@pytest.mark.parametrize(
    "place",
    [
        lambda n: {"stage": n},
        lambda n: {"stage": 0, "branch": n, "branches": 10_000},
        lambda n: {"stage": 0, "branch": n % 2, "branches": 2},
    ],
    ids=["in a row", "side by side", "in two tasks"],
)
@pytest.mark.parametrize("chosen", ["", "0/@do-it[5000]/0"])
def test_a_long_run_is_neither_remembered_nor_drawn_whole(place, chosen):
    trace = Trace(shape := Shape(parse_workflow({"function": {}})), chosen)
    for n in range(10_000):
        data = {"kind": "skill", "skill": "do-it", "status": "succeeded", **place(n)}
        trace.add(Event("", "step", f"0/@do-it[{n}]/0", 1, datetime.now(UTC), data))
    paths = [card.path for *_, card in draw(DrawingContext(shape, trace, chosen)).cards]
    assert len(trace.steps) < 250 and len(paths) < 70
    assert (chosen or f"0/@do-it[{0 if place(9).get('branch') == 9 else 9999}]/0") in paths
