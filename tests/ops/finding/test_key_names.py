"""A stray space must not make a key's tenant another tenant."""

import pytest

from tests.support.api import ADMIN_KEY, bearer

pytestmark = pytest.mark.heavy


def test_the_api_trims_a_keys_names_and_refuses_a_blank_tenant(own_api):
    def post(**body):
        return own_api.post("/v1/keys", json=body, headers=bearer(ADMIN_KEY))

    info = post(name=" ci ", tenant=" acme ", permissions=["pay "]).json()["info"]
    assert (info["name"], info["tenant"], info["permissions"]) == ("ci", "acme", ["pay"])
    assert post(tenant=" ", scopes=["admin"]).status_code == 422


def test_so_does_the_command(shell):
    assert shell("keys", "create", "--tenant", " acme ", "--json").json["tenant"] == "acme"
    assert "tenant" in shell("keys", "create", "--tenant", " ", "--scope", "admin", code=2).err
