"""Who may see and change a schedule."""

from uuid import uuid4

from tests.support.api import bearer
from tests.support.steps import call


def test_a_schedule_is_its_tenants_and_only_an_admin_changes_it(api):
    name, tenant, schedule = uuid4().hex, uuid4().hex, {"cron": "@yearly"}
    flow = {"name": name, "steps": [call("secret"), call("cent", usd=0.01)], "schedule": schedule}
    api.post("/v1/workflows", json={"workflow": flow, "tenant": tenant, "permissions": ["admin"]})
    path, period = f"/v1/schedules/{name}", {"since": "2020-01-01", "until": "2021-01-01"}
    stranger = bearer(api.new_key("admin", tenant="other"))
    member = bearer(api.new_key("read", "submit", tenant=tenant))
    admin = bearer(api.new_key("admin", tenant=tenant, usd=0.01))

    for url in (path, "/v1/schedules"):
        assert tenant in api.get(url, headers=member).text
        assert tenant not in api.get(url, headers=stranger).text
    for action, body in {"pause": {}, "resume": {}, "trigger": {}, "backfill": period}.items():
        for key, status in ((stranger, 404), (member, 403)):
            assert api.post(f"{path}/{action}", json=body, headers=key).status_code == status

    [id] = api.post(f"{path}/backfill", json=period, headers=admin).json()["runs"]
    run = api.get(f"/v1/runs/{id}?wait=60", headers=member).json()
    assert (run["status"], run["scheduled_at"]) == ("succeeded", "2020-01-01T00:00:00+00:00")
    triggered = api.post(f"{path}/trigger", headers=admin).headers["Location"]
    assert api.get(f"{triggered}?wait=60").json()["error"]["kind"] == "quota"  # The key pays.
    api.delete(f"/v1/workflows/{name}")
