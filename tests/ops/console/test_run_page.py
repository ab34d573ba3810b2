"""A run's page tells what happened."""

import html
import re
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest

from stretto.engine.ledger.connection import key
from tests.ops.console.visitor import cards, labels, words
from tests.support.archiving import leave_redis
from tests.support.steps import asked, call, failure, many, plan, until
from tests.support.waiting import wait_for

WORK, FAIL = call("work"), {"fail": "No."}
BRANCHING = [
    {"if": "false", "then": WORK, "else": [WORK, FAIL | {"fallback": WORK}]},
    plan([FAIL, WORK], [call("other")]),
    WORK | {"undo": call("undo")},
    FAIL,
    WORK,
]
BRANCHED = {
    "0": "succeeded",
    "0/case[0]/0": "untaken",
    "0/case[1]/0": "succeeded",
    "0/case[1]/1": "recovered",
    "0/case[1]/1/fallback/0": "succeeded",
    "1": "succeeded",
    "1/plan[1]": "planned",
    "1/plan[1]/0": "failed",
    "1/plan[1]/1": "untaken",
    "1/plan[2]": "planned",
    "1/plan[2]/0": "succeeded",
    "2": "undone",
    "2/undo/0": "succeeded",
    "3": "failed",
    "4": "untaken",
}


def expire(cluster, run):
    """As under the first release, which kept no snapshot."""
    leave_redis(cluster, run)
    with closing(sqlite3.connect(cluster.settings.home / "history.db")) as history, history:
        history.execute("DELETE FROM stretto_snapshots WHERE run_id = ?", [run.id])
    cluster.redis.set(key("restoring", run.id), "forget what was read", ex=60)


def test_the_graph_shows_each_way_that_was_taken_even_after_the_run_has_left_redis(cluster, admin):
    run = cluster.submit(BRANCHING)
    failure(run)
    assert cards(admin.run(run)) == BRANCHED
    assert "Failed: No." in words(admin.run(run))
    leave_redis(cluster, run)
    assert cards(page := admin.run(run, "3")) == BRANCHED and "/retry" in page
    expire(cluster, run)
    assert cards(page := admin.run(run, "3")) == BRANCHED
    assert "earlier release" in page and "re-plan" in page and "/retry" not in page


@pytest.mark.parametrize(
    ("first", "after"),
    [
        (WORK, "success"),
        (FAIL | {"fallback": WORK}, "success"),
        ({"while": "index < 2", "do": WORK}, "success"),
        (FAIL, "failure"),
        ({"steps": [WORK | {"undo": call("undo")}, FAIL]}, "failure"),
    ],
)
def test_an_edge_that_was_not_taken_is_dim_though_both_its_ends_ran(cluster, admin, first, after):
    ways = [
        {"to": "b", "after": after, "label": "long"},
        {"to": "c", "after": after, "label": "short", "when": "false"},
    ]
    steps = [{"id": "a", **first, "next": ways}, {"id": "b", **WORK, "next": "c"}]
    run = cluster.submit({"dag": [*steps, {"id": "c", **WORK}]})
    run.result(60)
    fork = run.fork("b")
    fork.result(60)
    wanted = {"long": "taken", "short": "untaken"}.items()
    for one in (fork, run):
        assert labels(admin.run(one)).items() >= wanted
        expire(cluster, one)
        assert labels(admin.run(one)).items() >= wanted


@pytest.mark.parametrize(
    "waiting",
    [{"sleep": "1h"}, {"if": "true", "then": many(2, {"ask": "?"})}, plan(call("risky"))],
)
def test_what_a_cancel_cut_short_shows_so_after_the_run_has_left_redis(cluster, admin, waiting):
    run = cluster.submit([WORK, waiting, WORK])
    wait_for(lambda: run.status() == "waiting")
    run.cancel()
    wait_for(lambda: run.status() == "cancelled")
    live, steps = cards(admin.run(run)), run.steps()
    assert [live[path] for path in "012"] == ["succeeded", "cancelled", "untaken"]
    expire(cluster, run)
    assert (cards(admin.run(run)), run.steps()) == (live, steps)


def test_what_is_still_to_come_is_told_from_what_will_not(cluster, admin):
    gated = call("work", gate="console-ahead")
    run = cluster.submit([{"if": "true", "then": [gated, WORK], "else": WORK}, WORK])
    cluster.started(run)
    assert list(cards(admin.run(run)).values()) == ["running"] * 2 + [
        "pending",
        "untaken",
        "pending",
    ]
    cluster.open_gate("console-ahead")
    run.result(60)
    assert list(cards(admin.run(run)).values()) == ["succeeded"] * 3 + ["untaken", "succeeded"]


def test_a_wide_fan_out_is_one_node_and_any_item_can_be_chosen(cluster, admin):
    body = [{"set": {"twice": "${item * 2}"}}, {"if": "item % 200 == 7", "then": FAIL}]
    run = cluster.submit(many(500, body, tolerate=3))
    run.result(60)
    page = admin.run(run, "0")
    assert "497 of 500 done, 3 failed" in words(page) and "Failed: 7 207 407" in words(page)
    assert cards(page).keys() == {"0", "0/each[7]/0", "0/each[7]/1", "0/each[7]/1/case[0]/0"}
    led = admin.get(f"runs/{run.id}/pass?of=0&kind=each&number=333", follow_redirects=True)
    assert cards(led.text)["0/each[333]/1"] == "succeeded"
    assert admin.value(run, "result", "0/each[333]/0") == {"twice": 666}


def test_a_long_list_of_steps_is_drawn_around_the_chosen_one(cluster, admin):
    run = cluster.submit([{"set": {"n": n}} for n in range(200)])
    run.result(60)
    assert "140 steps before" in words(admin.run(run))
    page = admin.run(run, "50")
    assert list(cards(page)) == [str(n) for n in range(20, 80)] and "120 steps after" in page


def test_a_long_table_of_rules_is_drawn_around_the_one_that_held(cluster, admin):
    rules = [{"when": f"n == {n}", "do": {"set": {"m": n}}} for n in range(40)]
    run = cluster.submit({"match": rules}, {"n": 20})
    run.result(60)
    assert cards(page := admin.run(run))["0/case[20]/0"] == "succeeded"
    assert all(text in words(page) for text in ("16 cases before", "n == 20", "17 cases after"))


ECHO = call("work", value="${[n, index, item]}")
CYCLE = [
    {"id": "a", **call("work", value="${index}"), "next": "b"},
    {"id": "b", "if": "index < 1", "then": FAIL, "next": [{"to": "c", "after": "failure"}]},
    {"id": "c", **call("work", value="${error.message}"), "next": {"to": "a", "max": 2}},
]


@pytest.mark.parametrize(
    ("steps", "calls"),
    [
        ([call("work", value="${n + 1}") | {"as": "n"}] * 2, 2),
        ({"each": "[[1, 2], [3]]", "item": "row", "do": {"each": "row", "do": ECHO}}, 3),
        ({"while": "n < 3", "do": call("work", value="${n + index + 1}") | {"as": "n"}}, 2),
        (FAIL | {"fallback": call("work", value="${error}")}, 1),
        (plan(FAIL, call("work", value="$${[error.message, run.id]}")), 1),
        ({"parallel": [{"set": {"n": 5}}, call("work", value="${state}")]}, 1),
        ({"dag": CYCLE}, 3),
    ],
)
def test_a_steps_inputs_are_those_that_its_skill_was_given(cluster, admin, steps, calls):
    run = cluster.submit(steps, {"n": 1})
    run.result(60)
    assert len(cluster.calls(run, "work")) == calls
    for made in cluster.calls(run, "work"):
        assert admin.value(run, "inputs", made.step) == {"value": made.value}
        assert admin.value(run, "result", made.step) == made.value
        assert admin.value(run, "state", made.step) == run.state(made.step)


def test_inputs_taken_by_name_are_shown_and_so_is_why_others_cannot_be(cluster, admin):
    steps = [{"skill": "pick_named"}, call("work", value="${text.size() / 0}")]
    run = cluster.submit(steps, {"text": "hi", "unused": 1})
    failure(run)
    assert admin.value(run, "inputs", "0") == {"text": "hi"}
    assert "cannot be worked out" in admin.run(run, "1")
    assert admin.value(run, "inputs") == {"text": "hi", "unused": 1}


def test_a_step_shows_its_attempts_guards_cost_tokens_and_task(cluster, admin):
    costly = call("cached", value="${run.id}", fail_until=1, usd=0.25) | {
        "retries": 1,
        "backoff": 0,
    }
    run = cluster.submit([costly, {"skill": "chatty"}])
    run.result(60)
    page = admin.run(run, "0")
    for fact in (
        "1 Failed",
        "ConnectionError attempt 1",
        "2 Succeeded",
        "cache: miss",
        "Cost $0.50",
    ):
        assert fact in words(page)
    assert f'href="https://flower.test/task/{run.steps()[0].task_id}"' in page
    assert "Streamed héllo" in words(admin.run(run, "1"))
    assert page.count('class="span retrying"') == 1


def test_a_refresh_leaves_out_only_the_values_that_the_page_has(cluster, admin):
    run = cluster.submit(call("work", value="the-input", gate="console-stamp"))
    cluster.started(run)
    has = {"Stretto-Has": re.search(r'data-stamp="(\w+)"', admin.run(run, "0"))[1]}
    assert "the-input" not in admin.get(f"runs/{run.id}?step=0", headers=has).text
    cluster.open_gate("console-stamp")
    run.result(60)
    assert "the-input" in admin.get(f"runs/{run.id}?step=0", headers=has).text


def test_a_large_value_is_cut_on_the_page_and_whole_in_its_download(cluster, admin):
    run = cluster.submit(call("work", value="${text}"), {"text": "é" * 500_000})
    run.result(60)
    assert len(admin.run(run, "0")) < 100_000 and "cut short" in admin.run(run, "0")
    assert admin.value(run, "output") == "é" * 500_000


@pytest.mark.parametrize(
    "step", ["9", "-1", "0/each[0]/0", "0/join", "0/x[1]/0", "/", "0/route", "٠"]
)
def test_a_step_that_is_not_there_is_a_404(cluster, admin, step):
    run = cluster.submit(WORK)
    run.result(60)
    assert admin.get(f"runs/{run.id}", params={"step": step}).status_code == 404
    assert admin.get(f"runs/{run.id}/values/inputs", params={"step": step}).status_code == 404


def test_only_an_admin_deletes_and_a_fork_outlives_its_original(cluster, admin, visit):
    run, going = cluster.submit([{"set": {"n": 1}}, WORK]), cluster.submit({"ask": "?"})
    run.result(60)
    (fork := run.fork("0")).result(60)
    staff, delete = visit("read", "submit"), f"runs/{run.id}/delete"
    assert delete not in staff.run(run) and staff.post(delete).status_code == 403
    assert "/delete" not in admin.run(going) and going.cancel()
    assert delete in admin.run(run) and admin.post(delete).status_code == 303
    assert admin.get(f"runs/{run.id}").status_code == 404 and cards(admin.run(fork))


def test_cancel_retry_and_fork(cluster, admin):
    steps = [{"set": {"n": 1}}, call("work", value="${n}", gate="console-act", heed=True)]
    run = cluster.submit(steps)
    until(run, "running")
    assert admin.post(f"runs/{run.id}/cancel").headers["Location"].endswith("did=cancelled")
    wait_for(lambda: run.status() == "cancelled")
    cluster.open_gate("console-act")
    assert admin.post(f"runs/{run.id}/retry").status_code == 303
    assert run.result(60) == 1 and set(cards(admin.run(run)).values()) <= {"succeeded", "reused"}
    assert admin.post(f"runs/{run.id}/retry").status_code == 409

    assert admin.post(f"runs/{run.id}/fork", data={"at": "0", "state": "{"}).status_code == 422
    forked = admin.post(f"runs/{run.id}/fork", data={"at": "0", "state": '{"n": 2}'})
    fork = cluster.client.get(re.search(r"runs/(\w+)", forked.headers["Location"])[1])
    assert fork.result(60) == 2 and f"Forked from {run.id[:8]}" in words(admin.run(fork))


def test_a_call_that_the_first_release_archived_has_its_childs_cost(cluster, admin):
    run = cluster.submit({"call": cluster.write("dear", {"steps": call("work", usd=0.25)})})
    run.result(60)
    expire(cluster, run)
    assert "Cost $0.25" in words(admin.run(run, "0")).partition("Path")[2]


def test_a_failed_undo_is_shown_until_it_has_been_run_again(cluster, admin):
    undone = many(2, WORK | {"undo": call("undo", fail_until=1)})
    run = cluster.submit({"steps": [undone, FAIL], "fallback": []}, tenant=(tenant := uuid4().hex))
    run.result(60)
    assert "2 undos failed" in words(admin.run(run))
    assert "Needs attention" in admin.page("runs", tenant=tenant)
    run.retry_undo().result(60)
    page = admin.run(run)
    assert "failed-undos" not in page and "undo_failed" not in cards(page).values()
    assert "Needs attention" not in admin.page("runs", tenant=tenant)


def test_what_a_page_cuts_can_be_opened(cluster, admin, visit):
    run = cluster.submit([*({"set": {f"k{n}": n}} for n in range(160)), call("work", fail_until=1)])
    failure(run)
    page = admin.run(run, "160")
    assert "11 earlier steps" in words(page) and "and 60 more" in words(page) and "k0" in page
    address = f"runs/{run.id}/events?step=160"
    *_, last = admin.get(address).json()
    assert address in page and "attempt 1" in last["data"]["error"]["traceback"]
    assert visit("read").get(address).json()[-1]["data"]["error"]["traceback"] == ""


def test_the_inboxs_second_page_keeps_its_questions_when_the_first_loses_some(cluster, visit):
    run = cluster.submit(many(12, {"ask": "Item ${item}?"}), tenant=(tenant := uuid4().hex))
    first, *_ = asked(run, 12)
    reader = visit("read", tenant=tenant)
    wait_for(lambda: "12 open questions" in reader.page("inbox"))
    link = html.unescape(re.search(r'rel="next" href="/console/([^"]+)"', reader.page("inbox"))[1])
    before = re.findall(r"Item \d+", reader.page(link))
    run.answer("yes", first.step)
    wait_for(lambda: "11 open questions" in reader.page("inbox"))
    assert re.findall(r"Item \d+", reader.page(link)) == before and len(before) == 2
    run.cancel()


def test_a_childs_question_is_put_once_with_the_childs_state(cluster, admin):
    ask = {"ask": "Which?", "choices": [{"size": 1}, {"size": 2}]}
    child = cluster.write("asking", {"steps": [{"set": {"clue": "the-clue"}}, ask]})
    run = cluster.submit({"call": child})
    asked(run)
    page = admin.run(run, "0")
    assert "clue the-clue" in words(page) and "Open the child run" in page
    action, stamp = re.search(
        r'action="/console/([^"]+/answer)".*?value="(\w+)"', page, re.S
    ).groups()
    assert wait_for(lambda: admin.page("inbox").count(f'data-stamp="{stamp}"')) == 1
    for outcome in ("answered", "late"):
        response = admin.post(action, data={"question": stamp, "choice": 1})
        assert response.headers["Location"].endswith(outcome)
    assert run.result(60) == {"size": 2} and stamp not in admin.page("inbox")


def test_a_long_question_has_a_short_heading_says_that_it_is_cut_and_is_whole_as_json(
    cluster, admin
):
    text = "Sign this? " + "Whereas. " * 3000 + "The catch."
    run = cluster.submit({"ask": "${text}"}, {"text": text})
    asked(run)
    question = admin.run(run).partition("<article")[2].partition("</article>")[0]
    ask = question.partition('class="evidence"')[0]
    assert len(re.search(r"<h2>(Sign this.*)</h2>", ask)[1]) < 100 and "cut short" in ask
    links = re.findall(r'href="/console/([^"]+)" download', question)
    assert [admin.get(link).json()["text"] for link in links] == [text, text]
    run.answer("no")
    assert admin.get(links[0]).status_code == 404


def test_a_plan_that_needs_approval_is_drawn_beside_its_question(cluster, admin):
    run = cluster.submit(plan(call("risky", value="the-argument")))
    asked(run)
    question = admin.run(run).partition("<article")[2].partition("</article>")[0]
    assert 'aria-label="The plan"' in question and "the-argument" in html.unescape(question)
    assert admin.answer(run, choice=2).status_code == 422
    admin.answer(run, choice=0)
    assert run.result(60) == "the-argument"
