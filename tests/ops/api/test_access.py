"""Keys, scopes and tenants."""

import json
from contextlib import closing
from hashlib import sha256
from uuid import uuid4

import pytest

from stretto.engine.client.keys import dump_key
from tests.ops.api.routes import every_request
from tests.ops.command import Shell
from tests.support.api import ADMIN_KEY, bearer, serving
from tests.support.steps import call

ALL = ("read", "submit-definitions", "answer")


def test_every_route_needs_a_key_and_a_scope(api):
    id, powerless = api.start([]).rpartition("/")[2], api.new_key()
    revoked = api.new_key("admin")
    api.keys.revoke(revoked)
    for method, url, body in every_request(api, id):
        for key, status in (("wrong", 401), (revoked, 401), (powerless, 403)):
            response = api.request(method, url, json=body, headers=bearer(key))
            assert response.status_code == status, url
            assert response.headers["Content-Type"] == "application/problem+json"
    assert api.get("/v1/runs", headers={"Authorization": ""}).status_code == 401


def test_one_tenant_never_sees_anothers_runs(api):
    ours, theirs = (api.new_key(*ALL, tenant=uuid4().hex) for _ in range(2))
    path = api.start(call("work"), ours, key="ours")
    run = api.get(f"{path}?wait=60", headers=bearer(ours)).json()
    of_run = [one for one in every_request(api, run["id"]) if run["id"] in one[1]]
    assert len(of_run) >= 10
    their_admin = api.new_key("admin", tenant=uuid4().hex)
    for method, url, body in of_run:
        for key in (their_admin,) if method == "delete" else (theirs, their_admin):
            assert api.request(method, url, json=body, headers=bearer(key)).status_code == 404, url
    for key, count in ((ours, 1), (theirs, 0)):
        for url in ("/v1/runs", "/v1/runs?key=ours"):
            assert len(api.get(url, headers=bearer(key)).json()["items"]) == count
        assert api.get("/v1/audit", headers=bearer(key)).json()["runs"] == count
    for url in (
        "/v1/runs?",
        "/v1/audit?",
        "/v1/checkpoints?thread=t&",
        "/v1/threads?",
        "/v1/threads/t?",
    ):
        assert api.get(f"{url}tenant={run['tenant']}", headers=bearer(theirs)).status_code == 403


def test_a_key_bounds_definitions_tenant_and_permissions(api):
    api.post("/v1/workflows", json={"workflow": {"name": "guarded", "steps": call("secret")}})
    plain, trusted = (
        bearer(api.new_key("read", "submit", permissions=held)) for held in ([], ["admin"])
    )
    privileged = {"workflow": "guarded", "permissions": ["admin"]}
    for body in ({"workflow": {"steps": []}}, {"workflow": "guarded", "tenant": "b"}, privileged):
        assert api.post("/v1/runs", json=body, headers=plain).status_code == 403
    path = api.post("/v1/runs", json=privileged, headers=trusted).headers["Location"]
    assert api.get(f"{path}?wait=60").json()["status"] == "succeeded"
    for key, state, status in ((plain, {}, 403), (trusted, {"a": 1}, 403), (trusted, {}, 202)):
        forked = api.post(f"{path}/fork", json={"at": "0", "state": state}, headers=key)
        assert forked.status_code == status


def test_a_keys_quota_binds_its_runs_and_its_forks(api):
    key, steps = api.new_key(*ALL, usd=0.01), [call("work"), call("cent", usd=0.01)]
    assert api.get(api.start(steps, key) + "?wait=60").json()["status"] == "succeeded"
    api.get((free := api.start(steps)) + "?wait=60")
    fork = api.post(f"{free}/fork", json={"at": "0"}, headers=bearer(key)).headers["Location"]
    for path in (api.start(steps, key), fork):
        assert api.get(f"{path}?wait=60").json()["error"]["kind"] == "quota"


def test_only_an_administrator_gets_tracebacks(api):
    key = api.new_key(*ALL)
    path = api.start(call("work", fail_until=1), key)
    assert "skills.py" in api.get(f"{path}?wait=60").text
    for url in (path, f"{path}/steps", f"{path}/events", "/v1/runs"):
        text = api.get(url, headers=bearer(key)).text
        assert "attempt 1" in text and "skills.py" not in text, url


@pytest.mark.parametrize("name", ["private.json", "private", "./private.json", "{}/private.json"])
def test_no_name_or_definition_reads_a_file_of_the_server(api, name):
    api.cluster.write("private", {"steps": {"set": {"secret": 1}}})
    name = name.format(api.cluster.folder)
    calling = {"name": "reader", "steps": {"call": name}}
    planning = {"steps": {"plan": "scripted_planner", "with": {"plans": []}, "among": [name]}}
    attempts = [("runs", name), ("runs", calling), ("runs", planning), ("workflows", calling)]
    for route, workflow in [*attempts, ("workflows", name)]:
        response = api.post(f"/v1/{route}", json={"workflow": workflow})
        assert response.status_code == 422 and str(api.cluster.folder) not in response.text.replace(
            name, ""
        )


@pytest.mark.heavy
def test_the_commands_make_and_revoke_keys_and_guard_the_address(tmp_path, redis_server):
    with closing(Shell(tmp_path, STRETTO_URL=redis_server.url)) as stretto:
        key = stretto("keys", "create", "ci", "--tenant", "acme", "--usd", "5").out.strip()
        assert key.rpartition("_")[2] not in str(redis_server.client.hgetall("stretto:keys"))
        stretto("keys", "revoke", "ci")
        row = stretto("keys", "list").out.splitlines()[1].split()
        assert row[:5] == [key.split("_")[1], "ci", "acme", "read,submit,answer", "$5"]
        # The port is Redis's own, so if it were not refused it would still not listen.
        refused = stretto("serve", "--host", "0.0.0.0", "--port", redis_server.port, code=2)
        assert "no API key" in refused.err


def test_a_tenants_administrator_cannot_change_what_all_share(api):
    headers = bearer(api.new_key("admin", tenant="beta"))
    shared = [one for one in every_request(api, "x") if one[0] != "get" and "/runs" not in one[1]]
    own = ("/threads", "/schedules", "/keys", "/bulk")  # Each tenant has its own.
    shared = [one for one in shared if not any(part in one[1] for part in own)]
    assert len(shared) == 4
    for method, url, body in shared:
        assert api.request(method, url, json=body, headers=headers).status_code == 403, url
    assert api.request("HEAD", "/healthz").status_code == 200


def test_only_the_operator_brings_a_new_pool_into_every_tenants_view(api):
    new, deployed = f"p{uuid4().hex}", f"p{uuid4().hex}"
    named = {"name": deployed, "steps": call("work") | {"pool": deployed}}
    api.post("/v1/workflows", json={"workflow": named})

    def submit(key, steps, **more):
        body = {"workflow": {"steps": steps}, "at": "1h", **more}
        response = api.post("/v1/runs", json=body, headers=bearer(key))
        if response.is_success:
            api.post(f"{response.headers['Location']}/cancel")
        return response

    there, key = call("work") | {"pool": new}, api.new_key(*ALL)
    sent = {"files": {"child": {"steps": there}}, "links": {"": {"child": "child"}}}
    for refused in (
        submit(key, there),
        submit(key, call("work") | {"undo": there}),
        submit(key, {"call": "child"}, **sent),
        submit(api.new_key("admin", tenant="beta"), there),
    ):
        assert refused.status_code == 403 and f"no pool '{new}'" in refused.text
    for allowed in (
        submit(key, call("work") | {"pool": "io"}),
        submit(key, {"call": deployed}),
        submit(ADMIN_KEY, there),
    ):
        assert allowed.status_code == 202, allowed.text
    api.delete(f"/v1/workflows/{deployed}")


#: As the first release stores it. Every later one must read it.
FIRST_FORMAT = {
    "format": 1,
    "id": "0123456789ab",
    "name": "shop",
    "tenant": "acme",
    "scopes": ["read", "submit"],
    "permissions": ["refund"],
    "quota": {"tokens": None, "usd": 10.0, "per": 86400.0},
    "created_at": "2030-01-31T09:00:00Z",
    "revoked_at": None,
}


def test_a_stored_key_has_its_format_and_one_of_a_later_format_opens_nothing(new_cluster):
    cluster, hashed = new_cluster(), sha256(b"the-key").hexdigest()
    with serving(cluster, key="") as api:
        cluster.redis.hset("stretto:keys", hashed, json.dumps(FIRST_FORMAT))
        assert api.get("/v1/runs?tenant=acme", headers=bearer("the-key")).status_code == 200
        assert json.loads(dump_key(api.keys.all()[0])) == FIRST_FORMAT

        cluster.redis.hset("stretto:keys", hashed, json.dumps(FIRST_FORMAT | {"format": 2}))
        refused = api.get("/v1/runs", headers=bearer("the-key"))
        assert refused.status_code == 503 and "newer Stretto" in refused.text
