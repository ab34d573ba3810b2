"""Through real Flower's own API."""

import json
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

from tests.support.servers import free_port
from tests.support.steps import call, failure, many
from tests.support.waiting import wait_for


def test_every_step_shows_under_its_skills_name_though_they_share_a_task(new_cluster):
    cluster = new_cluster(time_slice=60)
    cluster.start("default")
    port = free_port()
    command = ["-m", "celery", "-A", "stretto.workers.app", "flower", "--address=127.0.0.1"]
    cluster.spawn(*command, f"--port={port}", FLOWER_UNAUTHENTICATED_API="true")

    def tasks():
        with suppress(OSError):
            url = f"http://127.0.0.1:{port}/api/tasks"
            with build_opener(ProxyHandler({})).open(url, timeout=10) as answer:
                return list(json.load(answer).values())
        return []

    wait_for(lambda: cluster.run({"set": {"a": 1}}) and tasks(), "Flower to turn events on", 60)
    steps = [call("work", value="secret"), many(2, call("other")), call("undo", fail_until=1)]
    run = cluster.submit(steps)
    failure(run)

    def shown():
        ours = (task for task in tasks() if run.id in (task["args"] or ""))
        return sorted((task["name"], task["state"]) for task in ours)

    succeeded = ["other", "other", "stretto.each", "stretto.join", "work"]
    expected = sorted([*((name, "SUCCESS") for name in succeeded), ("undo", "FAILURE")])
    with suppress(AssertionError):
        wait_for(lambda: shown() == expected)
    assert shown() == expected
    assert "secret" not in str(tasks())
