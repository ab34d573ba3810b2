"""Making and revoking keys over HTTP."""

import asyncio
from contextlib import closing
from uuid import uuid4

import pytest

import stretto
from tests.ops.command import Shell
from tests.support.api import ADMIN_KEY, bearer, serving


@pytest.fixture(params=["redis", "http"])
def client(request, api):
    url = api.url if request.param == "http" else api.cluster.url
    with stretto.Client(url, api_key=ADMIN_KEY) as made:
        yield made


def status(api, key):
    return api.get("/v1/runs", headers=bearer(key)).status_code


@pytest.mark.parametrize("by", ["id", "name", "key"])
def test_a_key_works_until_it_is_revoked(api, client, by):
    name = f"shop/{uuid4().hex}"
    new = client.create_api_key(name, tenant="acme", permissions=["refund"], quota={"usd": 5})
    assert (new.info.scopes, new.info.quota.usd) == (["read", "submit", "answer"], 5)
    assert status(api, new.key) == 200 and new.key not in repr(new)
    assert new.info in client.api_keys("acme") and new.info not in client.api_keys("other")
    assert new.key.rpartition("_")[2] not in api.get("/v1/keys").text + api.process.output

    revoked = client.revoke_api_key({"id": new.info.id, "name": name, "key": new.key}[by])
    assert status(api, new.key) == 401
    assert client.revoke_api_key(new.info.id) == revoked and revoked.revoked_at
    with pytest.raises(stretto.KeyNotFound):
        client.revoke_api_key(uuid4().hex)


@pytest.mark.parametrize(
    "terms",
    [
        {"scopes": ["root"]},
        {"scopes": []},
        {"name": "two\nlines"},
        {"tenant": ""},
        {"permissions": [""]},
        {"quota": {"usd": -1}},
        {"quota": {"per": "1d"}},
        {"quota": {"dollars": 5}},
    ],
)
def test_bad_terms_make_no_key(api, terms):
    before = api.keys.all()
    assert api.post("/v1/keys", json=terms).status_code == 422
    with pytest.raises(stretto.InvalidInput, match=next(iter(terms))):
        api.cluster.client.create_api_key(**terms)
    assert api.keys.all() == before


def test_a_tenants_admin_reaches_no_further_than_its_own_key(api):
    tenant = uuid4().hex
    theirs = [api.new_key("read", tenant="other", name=tenant), api.new_key("admin")]
    with stretto.Client(api.url, api_key=api.new_key("admin", tenant=tenant)) as client:
        assert client.create_api_key(scopes=["admin"]).info.tenant == tenant
        assert [one.tenant for one in client.api_keys()] == [tenant] * 2
        with pytest.raises(stretto.AccessDenied):
            client.create_api_key(tenant="other")
        for reference in (*theirs, tenant):
            with pytest.raises(stretto.KeyNotFound):
                client.revoke_api_key(reference)
    assert [status(api, key) for key in theirs] == [200, 200]
    assert (
        api.post("/v1/keys", json={}, headers=bearer(api.new_key("admin", usd=1))).status_code
        == 403
    )


def test_the_async_client_does_the_same(api):
    async def use():
        async with stretto.AsyncClient(api.url, api_key=ADMIN_KEY, tenant=uuid4().hex) as client:
            new = await client.create_api_key(scopes="admin")
            assert await client.api_keys() == [new.info] and new.info.tenant
            await client.revoke_api_key(new.key)
            return new.key

    assert status(api, asyncio.run(use())) == 401


@pytest.mark.heavy
def test_the_commands_work_through_the_api_and_no_log_has_the_key(new_cluster, tmp_path_factory):
    with serving(new_cluster(), "--access-log") as api:
        variables = {"STRETTO_URL": api.url, "STRETTO_API_KEY": ADMIN_KEY}
        with closing(Shell(tmp_path_factory.mktemp("keys"), **variables)) as shell:
            key = shell("keys", "create", "ci", "--tokens", "9", "--per", "1h").out.strip()
            assert "9 tokens per 1 h" in shell("keys", "list").out
            shell("keys", "revoke", key)
        _, id, secret = key.split("_")
        assert status(api, key) == 401
        assert f"DELETE /v1/keys/{id}" in api.process.output and secret not in api.process.output
