"""A request for each route of the API, with a body that is good enough to be let in."""

_BODIES = {
    "submit_run": {"workflow": "any"},
    "answer_question": {"value": 1},
    "fork_run": {"at": "0"},
    "deploy_workflow": {"workflow": {}},
    "backfill_schedule": {"since": "1d"},
    "act_on_runs": {"workflow": "absent"},
    "create_key": {},
    "resize_pool": {"slots": 1},
}


def every_request(api, id, name="absent"):
    """Each is a method, a URL and a body."""
    for path, operations in api.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items() if path.startswith("/v1") else ():
            url = path.format(id=id, name=name, action="cancel") + "?at=0&thread=t"
            yield method, url, _BODIES.get(operation["operationId"])
