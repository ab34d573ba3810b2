"""`stretto flower`, through real Flower's own API."""

import os
import signal
from collections import Counter
from contextlib import closing, suppress
from uuid import uuid4

import httpx
import psutil
import pytest

from stretto import RunNotFound
from stretto.engine.canvas.app import App
from stretto.engine.client.direct.keys import Keys
from stretto.ops.api.access.caller import Scope
from tests.ops.command import Shell
from tests.support.cluster import Cluster
from tests.support.servers import RedisServer, free_port
from tests.support.steps import asked, call, failure, many, until
from tests.support.waiting import wait_for

COMMAND = ["-m", "stretto.ops.cli", "flower"]
PASSWORD = "redis-password"
MORE_SKILLS = """
import stretto
import tests.support.functions
import tests.support.skills

@stretto.skill
def same(item):
    return item
"""


class Flower(httpx.Client):
    def __init__(self, cluster, **environment):
        port = free_port()
        super().__init__(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30)
        self.cluster = cluster
        self.process = cluster.spawn(*COMMAND, "--port", str(port), **environment).ready()
        if not environment.get("FLOWER_BASIC_AUTH"):
            self.auth = ("anyone", (cluster.folder / ".stretto/api-key").read_text())

    def tasks(self, run):
        found = self.get("/api/tasks").raise_for_status().json().values()
        return [task for task in found if run.id in (task["args"] or "")]

    def shows(self, run, *expected):
        """Wait until the run's tasks have just these names and states, and return them by name."""

        def shown():
            return sorted(f"{task['name']} {task['state']}" for task in self.tasks(run))

        with suppress(AssertionError):
            wait_for(lambda: shown() == sorted(expected))
        assert shown() == sorted(expected)
        return {task["name"]: task for task in self.tasks(run)}

    def addresses(self):
        sockets = psutil.Process(self.process.pid).net_connections()
        return {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN}


@pytest.fixture(scope="module")
def flower(tmp_path_factory):
    """With so long a slice, a child runs steps in place and takes the next messages itself."""
    folder = tmp_path_factory.mktemp("flower")
    with closing(RedisServer(folder / "redis")) as server:
        server.client.config_set("requirepass", PASSWORD)
        with closing(
            Cluster(server.url.replace("//", f"//:{PASSWORD}@"), folder, time_slice=60)
        ) as cluster:
            (folder / "more.py").write_text(MORE_SKILLS)
            cluster.start("default", "io", slots=1, skills="more.py")
            with closing(Flower(cluster, FLOWER_BASIC_AUTH="")) as flower:
                yield flower
            assert not cluster.errors()


@pytest.fixture
def watched(flower):
    return flower.cluster


@pytest.fixture
def gate(watched):
    name = uuid4().hex
    yield name
    watched.open_gate(name)


def test_every_step_shows_under_its_skills_name_with_its_time(flower, watched):
    steps = [
        call("work", seconds=0.2),
        many(2, call("other")),
        call("nap"),
        call("undo", fail_until=1),
    ]
    run = watched.submit(steps)
    failure(run)
    done = ["work", "other", "other", "nap", "stretto.each", "stretto.join"]
    tasks = flower.shows(run, *(f"{name} SUCCESS" for name in done), "undo FAILURE")
    assert tasks["work"]["runtime"] >= 0.2
    assert tasks["work"]["started"] < tasks["work"]["succeeded"] <= tasks["undo"]["failed"]
    assert tasks["undo"]["exception"] == "skill_error"


def test_no_page_has_inputs_results_messages_or_the_password_of_redis(flower, watched):
    steps = [call("work", value="${x}"), {"fail": "${x}"}]
    watched.client.deploy({"name": "private", "inputs": {"x": "string"}, "steps": steps})
    with closing(App(watched.url, None, lambda: 0)) as app:
        app.send_task("stretto.submit", ["private", {"x": "classified"}], {"key": "sent"})

    def sent():
        with suppress(RunNotFound):
            return watched.client.get(key="sent")

    run = wait_for(sent, "the run")
    failure(run)
    tasks = flower.shows(run, "work SUCCESS", "stretto.fail FAILURE")
    workers = flower.get("/api/workers?refresh=1").json()
    assert len(workers) == 2
    pages = ["/api/tasks", "/api/workers", "/broker", *(f"/worker/{name}" for name in workers)]
    for page in pages + [f"/task/{task['uuid']}" for task in tasks.values()]:
        text = flower.get(page).raise_for_status().text
        assert "classified" not in text and PASSWORD not in text, page


@pytest.mark.parametrize("skill", ["work", "threaded"])
def test_a_slow_step_after_a_quick_one_shows_while_it_runs(flower, watched, gate, skill):
    run = watched.submit([call(skill), call(skill, gate=gate)])
    flower.shows(run, f"{skill} SUCCESS", f"{skill} STARTED")


def test_a_step_that_is_retried_is_one_task(flower, watched):
    waiting = watched.submit(call("work", fail_until=1) | {"retries": 1, "backoff": "1h"})
    assert flower.shows(waiting, "work RETRY")["work"]["exception"] == "skill_error"

    run = watched.submit(call("work", fail_until=3) | {"retries": 3, "backoff": 0})
    task = flower.shows(run, "work SUCCESS")["work"]
    assert (task["retries"], task["exception"]) == (3, None)


def test_a_step_that_is_cancelled_while_it_runs_shows_as_revoked(flower, watched):
    run = watched.submit(call("nap", seconds=3600))
    flower.shows(run, "nap STARTED")
    run.cancel()
    flower.shows(run, "nap REVOKED")


@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["call", "each", "parallel", "dag", "if"])
def test_a_step_that_holds_others_ends_as_they_make_it_end(flower, watched, gate, kind):
    inner = call("work", fail_until=1, gate=gate) | {"id": "inner"}
    step = {
        "call": {"call": watched.write("callee", {"steps": inner})},
        "each": many(1, inner),
        "parallel": {"parallel": [inner]},
        "dag": {"dag": [inner]},
        "if": {"if": "true", "then": inner},
    }[kind]
    run = watched.submit(step)

    def state():
        found = [one for one in flower.tasks(run) if one["name"] == f"stretto.{kind}"]
        return [(one["state"], one["exception"]) for one in found]

    wait_for(lambda: state() == [("STARTED", None)], "its start")
    watched.open_gate(gate)
    wait_for(lambda: state() == [("FAILURE", "skill_error")], "its failure")
    run.retry().result(60)
    wait_for(lambda: state() == [("SUCCESS", None)], "its success")


@pytest.mark.heavy
@pytest.mark.parametrize("undo", [{}, {"undo": call("undo")}], ids=["dropped", "unwound"])
def test_steps_that_are_cancelled_while_they_wait_show_as_revoked(flower, watched, undo):
    retried = call("work", fail_until=1) | {"retries": 1, "backoff": "1h"}
    run = watched.submit(
        [call("other") | undo, {"parallel": [{"sleep": "1h"}, {"ask": "?"}, retried]}]
    )
    waits = {"stretto.parallel": "STARTED", "stretto.sleep": "STARTED"}
    waits |= {"stretto.ask": "RETRY", "work": "RETRY"}

    def states():
        return {one["name"]: one["state"] for one in flower.tasks(run) if one["name"] in waits}

    wait_for(lambda: states() == waits, "them to wait")
    run.cancel()
    wait_for(lambda: states() == dict.fromkeys(waits, "REVOKED"), "them to be revoked")


@pytest.mark.heavy
def test_a_wait_that_another_branch_cuts_short_is_revoked_and_the_next_is_not(
    flower, watched, gate
):
    race = {"parallel": [{"ask": "?"}, call("work", fail_until=1, gate=gate)], "fallback": []}
    run = watched.submit([race, {"sleep": "1h"}])
    asked(run)
    watched.open_gate(gate)
    failed = [f"{name} FAILURE" for name in ("work", "stretto.parallel", "stretto.join")]
    flower.shows(run, "stretto.ask REVOKED", "stretto.sleep STARTED", *failed)


def test_a_rerun_shows_the_failed_step_running_and_leaves_the_others_alone(flower, watched, gate):
    watched.open_gate(gate)
    run = watched.submit([call("other"), call("work", fail_until=1, gate=gate)])
    failure(run)
    before = flower.shows(run, "other SUCCESS", "work FAILURE")
    (watched.folder / f"gate-{gate}").unlink()
    run.retry()
    assert flower.shows(run, "other SUCCESS", "work STARTED")["other"] == before["other"]
    watched.open_gate(gate)
    flower.shows(run, "other SUCCESS", "work SUCCESS")


def test_a_question_shows_as_waiting_until_it_is_answered(flower, watched):
    run = watched.submit({"ask": "Go on?"})
    asked(run)
    assert flower.shows(run, "stretto.ask RETRY")["stretto.ask"]["exception"] == "question"
    run.answer("yes")
    flower.shows(run, "stretto.ask SUCCESS")


def test_a_functions_steps_have_their_own_ends_and_its_error_is_its_own(flower, watched):
    run = watched.client.submit("ungrateful")
    failure(run)
    tasks = flower.shows(run, "tidy FAILURE", "do SUCCESS", "stretto.function FAILURE")
    assert tasks["stretto.function"]["exception"] == "workflow_error"


def test_a_function_fails_with_a_failure_that_it_lets_through(flower, watched):
    run = watched.client.submit("saga", {"unless": "never"})
    failure(run)
    done = ["do", "reserve", "tidy", "release", "stretto.undone"]
    flower.shows(
        run, "do FAILURE", "stretto.function FAILURE", *(f"{name} SUCCESS" for name in done)
    )


def test_steps_that_a_function_gathers_show_one_by_one(flower, watched):
    run = watched.client.submit("staged", {"count": 3})
    run.result(60)

    def calls():
        found = (task for task in flower.tasks(run) if not task["name"].startswith("stretto."))
        return Counter(task["name"] for task in found if task["state"] == "SUCCESS")

    wait_for(lambda: calls() == {"do": 5, "reserve": 3, "tidy": 4, "plan": 1}, "every step")


def test_each_item_of_a_batch_shows(flower, watched):
    run = watched.submit(many(150, call("same")))
    run.result(60)
    started = [e for e in run.events() if e.type == "step" and e.data["status"] == "running"]
    assert len(started) < 150  # Batched items report no start.
    flower.shows(run, *["same SUCCESS"] * 150, "stretto.each SUCCESS", "stretto.join SUCCESS")


def test_messages_that_a_child_takes_itself_show(flower, watched, gate):
    until(watched.submit(call("work", gate=gate)), "running")
    queued = [watched.submit(call("other")) for _ in range(5)]
    watched.open_gate(gate)
    for run in queued:
        flower.shows(run, "other SUCCESS")


def test_a_step_whose_process_is_lost_shows_its_next_attempt_and_its_end(flower, watched, gate):
    run = watched.submit([call("other"), call("work", gate=gate)])
    flower.shows(run, "other SUCCESS", "work STARTED")
    os.kill(watched.started(run, skill="work")[0].pid, signal.SIGKILL)
    wait_for(lambda: any(task["retries"] for task in flower.tasks(run)), "the next attempt")
    flower.shows(run, "other SUCCESS", "work STARTED")
    watched.open_gate(gate)
    flower.shows(run, "other SUCCESS", "work SUCCESS")

    killer = watched.submit(call("crash"))
    failure(killer)
    assert flower.shows(killer, "crash FAILURE")["crash"]["exception"] == "worker_lost"


def test_it_counts_the_messages_in_each_pools_queue(flower, watched, gate):
    until(watched.submit(call("work", gate=gate)), "running")
    for priority in (0, 7):
        watched.submit(call("other"), priority=priority)
    flower.get("/api/workers?refresh=1")
    queues = flower.get("/api/queues/length").json()["active_queues"]
    assert {queue["name"]: queue["messages"] for queue in queues}["stretto.default"] == 2


def test_without_a_login_of_its_own_it_asks_for_the_folders_key(flower):
    for page in ("/", "/tasks", "/api/tasks", "/metrics", "/nowhere"):
        for login in (None, ("anyone", ""), ("anyone", "wröng")):
            refused = flower.get(page, auth=login)
            assert refused.status_code == 401 and "Basic" in refused.headers["WWW-Authenticate"]
    assert flower.get("/", auth=None, headers={"Authorization": "Basic x"}).status_code == 401
    assert flower.post("/tasks/datatable", auth=None).status_code == 401
    assert flower.get("/healthcheck", auth=None).status_code == 200


@pytest.mark.heavy
def test_a_tenants_key_in_its_environment_does_not_open_it(watched):
    key, _ = Keys(watched.client.services.ledger).create([Scope.READ], tenant="acme")
    with closing(Flower(watched, STRETTO_API_KEY=key)) as flower:
        assert flower.get("/api/tasks", auth=("anyone", key)).status_code == 401
        assert flower.get("/api/tasks").status_code == 200


def test_without_a_login_it_is_read_only_on_loopback_and_shut_to_other_sites(flower):
    assert flower.addresses() == {"127.0.0.1"}
    assert flower.post("/api/task/send-task/stretto.submit", json={}).status_code == 403
    for name, value in (("Origin", "https://example.com"), ("Host", "example.com")):
        assert flower.get("/api/tasks", headers={name: value}).status_code == 403
    own = {"Origin": str(flower.base_url)}
    assert flower.get("/api/tasks", headers=own).status_code == 200


def test_a_login_is_asked_for_and_never_printed(watched):
    with closing(Flower(watched, FLOWER_BASIC_AUTH="ada:hunter2")) as flower:
        assert flower.get("/api/tasks").status_code == flower.get("/metrics").status_code == 401
        assert flower.get("/metrics", auth=("ada", "hunter2")).status_code == 200
        behind_proxy = {"Host": "example.com"}
        assert flower.get("/api/tasks", auth=("ada", "hunter2"), headers=behind_proxy).is_success
        assert flower.addresses() == {"127.0.0.1"}
    flower.process.signal(signal.SIGTERM)
    assert flower.process.process.wait(60) == 0
    assert flower.process.output.startswith(f"Flower is ready at {flower.base_url}\n")
    assert "hunter2" not in flower.process.output and PASSWORD not in flower.process.output


@pytest.mark.parametrize(
    ("arguments", "variables", "config", "complaint"),
    [
        (["--host", "0.0.0.0"], {}, "", "loopback only"),
        ([], {"FLOWER_ADDRESS": "0.0.0.0", "FLOWER_BASIC_AUTH": ""}, "", "loopback only"),
        ([], {}, "address = '::'", "loopback only"),
        ([], {}, "unix_socket = 'flower.sock'", "loopback only"),
        ([], {"FLOWER_BASIC_AUTH": "hunter2"}, "", "lacks its user or its password"),
        ([], {}, "port = 'hunter2'", "cannot be read"),
    ],
)
def test_no_source_of_options_opens_it_up_unnoticed(
    tmp_path, arguments, variables, config, complaint
):
    # There is no Redis, so if it were not refused it would still not listen.
    with closing(Shell(tmp_path, **variables)) as stretto:
        stretto.write("flowerconfig.py", config)
        said = stretto("flower", *arguments, code=2).err
    assert complaint in said
    assert "hunter2" not in said
