"""The lists, and the forms that are made from schemas."""

import html
import re
from contextlib import closing
from datetime import timedelta
from itertools import product
from uuid import uuid4

import pytest

from stretto.engine.archive.history.store import History
from stretto.engine.client.selection import Selection
from stretto.engine.ledger import run_index
from stretto.engine.ledger.connection import key
from tests.ops.audit.made_up import add
from tests.ops.console.visitor import Visitor, listed, words
from tests.support.api import serving
from tests.support.steps import asked, call, failure
from tests.support.waiting import wait_for

INPUTS = {
    "text": "string",
    "count": "integer",
    "ratio": {"type": "number", "default": 0.5},
    "urgent": "boolean",
    "size": {"enum": ["1", 2, None]},
    "tags": {"type": "array", "items": {"type": "string"}},
    "days": {"type": "array", "items": {"enum": ["mo", "tu", "we"]}},
    "more": {"type": "object", "default": {}},
    "whatever": "any",
}
TYPED = ["007\r\nb", "3", "0.5", "1", "1", "a\r\n\r\n b ", ["0", "2"], '{"a": [1]}', "[1]"]
MEANT = ["007\nb", 3, 0.5, False, 2, ["a", "b"], ["mo", "we"], {"a": [1]}, [1]]
FORM = {f"f{place}": text for place, text in enumerate(TYPED)}


@pytest.fixture
def deployed(cluster):
    name = f"a/b c?{uuid4().hex}"
    flow = {"name": name, "inputs": INPUTS, "steps": call("secret", value="${state}")}
    yield cluster.client.deploy(flow).name
    cluster.client.undeploy(name)


@pytest.fixture(scope="module")
def mixed(cluster):
    """A tenant's runs: one that failed and one that succeeded, in history, and one still queued."""
    tenant, runs = uuid4().hex, []
    for name, steps in (("x", {"fail": "No."}), ("y", [])):
        runs.append(run := cluster.submit(steps, name=name, tenant=tenant))
        wait_for(lambda: cluster.redis.zscore(key("expiring"), run.id), "the copy")
    runs.append(cluster.submit([], name="x", tenant=tenant, at="1h"))
    yield tenant, [run.info() for run in runs]
    runs[-1].cancel()


def test_runs_are_filtered_alike_by_the_console_and_the_api(server, admin, mixed):
    tenant, (failed, good, queued) = mixed
    then = good.created_at.isoformat()
    for filters, wanted in [
        ({}, [queued, good, failed]),
        ({"status": "failed"}, [failed]),
        ({"status": "queued"}, [queued]),
        ({"workflow": "x"}, [queued, failed]),
        ({"since": then}, [queued, good]),
        ({"until": then}, [failed]),
        (
            {"since": "1h", "until": (good.created_at + timedelta(milliseconds=1)).isoformat()},
            [good, failed],
        ),
        ({"until": "1h"}, []),
    ]:
        ids = [run.id for run in wanted]
        assert listed(admin.page("runs", tenant=tenant, **filters)) == ids
        found = server.get("/v1/runs", params={"tenant": tenant, **filters}).json()
        assert [run["id"] for run in found["items"]] == ids
    for bad in ({"since": "soon"}, {"status": "fine"}, {"cursor": "x"}, {"workflow": "\0"}):
        assert admin.get("runs", params=bad).status_code == 422


def test_a_filter_finds_the_same_runs_however_many_calls_it_takes(cluster, mixed, monkeypatch):
    tenant, engine = mixed[0], cluster.client.transport
    filters = list(product([tenant], [None, "failed", "queued", "succeeded"], [None, "x"]))
    scanned = [engine.runs(Selection(*one), 10) for one in filters]
    monkeypatch.setattr(run_index, "_SIFTED", 1)
    assert [engine.runs(Selection(*one), 10) for one in filters] == scanned
    assert len(scanned[0]) == 3


def test_a_run_is_found_by_its_id_or_its_key(cluster, admin):
    run = cluster.submit([], key=(name := f"order {uuid4()}"))
    for text in (run.id, f" {name} ", run.id[:8], run.id[:20].upper()):
        assert admin.get("find", params={"run": text}).headers["Location"].endswith(run.id)
    assert admin.get("find", params={"run": name, "tenant": "other"}).status_code == 404
    for text in (run.id[:7], f"{run.id[:7]}*", ""):
        assert admin.get("find", params={"run": text}).status_code == 404


def test_the_start_of_an_id_finds_a_run_in_history_unless_others_share_it(new_cluster):
    cluster = new_cluster()
    with closing(History(cluster.settings.history)) as history:
        record = history.run(add(history, []))
        tenants = {"0123abcd00": "ours", "0123abcdff": "theirs", "0123abce00": "ours"}
        history.save([record | {"id": id, "tenant": name} for id, name in tenants.items()], [])
    with (
        serving(cluster) as api,
        closing(Visitor(api.url)) as admin,
        closing(Visitor(api.url, api.new_key("read", tenant="ours"))) as member,
    ):
        assert member.get("find?run=0123abcd").headers["Location"].endswith("/0123abcd00")
        assert "one of them: 0123abcd00, 0123abcdff." in words(admin.get("find?run=0123abcd").text)


def test_the_list_is_paged(cluster, admin):
    tenant = uuid4().hex
    ids = {cluster.submit([], tenant=tenant).id for _ in range(52)}
    first = admin.page("runs", tenant=tenant)
    second = admin.page(html.unescape(re.search(r'rel="next" href="/console/([^"]+)"', first)[1]))
    assert (len(listed(first)), len(listed(second))) == (50, 2) and 'rel="next"' not in second
    assert {*listed(first), *listed(second)} == ids


def test_a_workflows_form_starts_a_run_with_typed_inputs(cluster, admin, deployed):
    link = re.search(rf'href="/console/([^"]+)">{re.escape(deployed)}', admin.page("workflows"))[1]
    page = admin.page(link)
    assert (
        all(f'name="{name}"' in page for name in FORM) and 'name="permission" value="admin"' in page
    )
    form = FORM | {
        "workflow": f"{deployed}@1",
        "permission": "admin",
        "key": deployed,
        "tenant": "t",
    }
    assert admin.post("runs", data=form).status_code == 303
    run = cluster.client.get(key=deployed, tenant="t")
    assert run.result(60) == dict(zip(INPUTS, MEANT, strict=True))


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"f1": ""}, 422, "'count' is empty"),
        ({"f1": "many"}, 422, "'count' is not a whole number"),
        ({"f1": "1,200"}, 422, "'count' is not a whole number"),
        ({"f2": ""}, 422, "'ratio' is empty"),
        ({"f5": "['a', 'b']"}, 422, "'tags' is not valid JSON"),
        ({"f5": "[1]"}, 422, "'tags' does not fit"),
        ({"f7": '{"a": 1, "a": 2}'}, 422, "a key is repeated"),
        ({"f8": "1.000"}, 422, "'whatever' is refused"),
        ({"inputs": '{"count": 4}'}, 422, "has a field of its own"),
        ({"f4": "3"}, 422, "not one of the choices"),
        ({"f7": "{"}, 422, "'more' is not valid JSON"),
        ({"f7": '{"a": NaN}'}, 422, "more"),
        ({"f7": '{"a":' + "[" * 100 + "]" * 100 + "}"}, 422, "64"),
        ({"priority": "high"}, 422, "must be a whole number from 0"),
        ({"at": "never"}, 422, "Cannot start the run then"),
        ({"permission": "admin"}, 403, "does not hold the permission"),
        ({"tenant": "other"}, 403, "for the tenant 'default' alone"),
        ({"workflow": "/etc/flow.yaml"}, 404, "no deployed workflow"),
    ],
)
def test_a_form_that_cannot_start_a_run_says_why(cluster, visit, deployed, change, status, cause):
    response = visit("read", "submit").post("runs", data=FORM | {"workflow": deployed} | change)
    assert response.status_code == status and cause in words(response.text)
    assert not cluster.client.runs(workflow=deployed)


RECORD = {
    "type": "object",
    "required": ["grade"],
    "properties": {
        "grade": {"$ref": "#/$defs/Grade"},
        "n": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    },
    "$defs": {"Grade": {"enum": ["a", "b"]}},
}

# As pydantic writes a list of an enum, and a `Literal` of one value.
PICKS = RECORD | {
    "required": ["kind"],
    "properties": {
        "grades": {"type": "array", "items": {"$ref": "#/$defs/Grade"}},
        "kind": {"type": "string", "const": "final"},
    },
}


@pytest.mark.parametrize(
    ("takes", "wrong", "right", "answer"),
    [
        ({"schema": RECORD}, {"f1": "2"}, {"f0": "1", "f1": "2"}, {"grade": "b", "n": 2}),
        (
            {"schema": PICKS},
            {"f0": "1"},
            {"f0": "1", "f1": "0"},
            {"grades": ["b"], "kind": "final"},
        ),
        ({"schema": {"type": "boolean"}}, {"f0": "0"}, {"choice": "1"}, False),
        ({"schema": {"type": "integer", "minimum": 5}}, {"f0": "4"}, {"f0": "5"}, 5),
        ({"schema": {"type": "string", "minLength": 1}}, {"f0": ""}, {"f0": "5"}, "5"),
        ({}, {"choice": "0"}, {"f0": "fine"}, "fine"),
    ],
)
def test_a_questions_form_takes_what_its_schema_does(cluster, admin, takes, wrong, right, answer):
    run = cluster.submit({"ask": "Well?", **takes})
    asked(run)
    assert admin.answer(run, **wrong).status_code == 422
    assert admin.answer(run, **right).status_code == 303
    assert run.result(60) == answer


def test_the_catalog_shows_schemas_and_the_router_can_be_tried(admin):
    found = words(admin.page("skills", q="NEXT plans"))
    assert "scripted_planner" in found and "pick_named" not in found
    plain = words(admin.page("skills/work"))
    assert "fail_until integer 0" in plain and "Breaker" not in plain and "tripped" not in found
    assert admin.get("skills/wrok").status_code == 404
    routed = admin.post("route", data={"text": "return the next of its plans"})
    assert re.search(r"<strong>(\w+)", routed.text.partition("<main")[2])[1] == "scripted_planner"
    assert admin.post("route", data={"text": " "}).status_code == 422


def test_pools_are_shown_and_a_bad_size_is_refused(admin):
    assert re.search(r"io Resize .*? Workers 2 Slots in use \d+ of 40", words(admin.page("pools")))
    for form, status in (
        ({"slots": "0"}, 422),
        ({"slots": "3", "most": "2"}, 422),
        ({"slots": "1"}, 409),
    ):
        assert admin.post("pools/resize", data={"pool": "none", **form}).status_code == status


def test_the_audit_has_charts_and_a_csv(cluster, admin):
    tenant = uuid4().hex
    failure(cluster.submit([call("work"), call("other", fail_until=1)], tenant=tenant))
    page = admin.page("audit", tenant=tenant)
    assert 'aria-label="Runs by chain"' in page and "Runs 1 Succeeded 0% Failed 1" in words(page)
    assert "work → other" in admin.page("audit", tenant=tenant, since="all", csv=1)
