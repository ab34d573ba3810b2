"""Runs of `stretto code fix` that the first release left, whose graph had other nodes.

`v1_fixing/` has its Redis after a worker was killed, and each workspace's records. Nothing in
it may change. A run's key and branch name the step or node it was in, or the answer it waits for.
Each old plan rewords a docstring, by which its change can be told from a new one.
"""

import json
import os
from contextlib import closing
from pathlib import Path

import pytest

from stretto.skills.code.pack.access import ROOTS
from stretto.skills.code.tools import sandbox
from stretto.skills.code.workspace.lifecycle import create
from stretto.skills.code.workspace.places import WORKSPACES
from stretto.testing import ScriptedModel
from tests.formats import snapshot
from tests.support.cluster import Cluster
from tests.support.fixing import MENDING, QUICK, finish, shop
from tests.support.servers import RedisServer
from tests.support.waiting import wait_for

RECORDED = Path(__file__).parent / "v1_fixing"
OLD, WISH = "The old plan's price", "Leave the docstring alone"

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    repo, home = shop(folder / "shop"), folder / "workspaces"
    for id, files in json.loads((RECORDED / "workspaces.json").read_text()).items():
        create(home / id, repo.root, "HEAD", QUICK)
        for name, content in files.items():
            (home / id / name).write_text(json.dumps(content))
    places = {ROOTS: str(folder), WORKSPACES: str(home), "GIT_CONFIG_GLOBAL": os.devnull}
    with (
        closing(RedisServer(folder / "redis")) as server,
        closing(Cluster(server.url, folder)) as cluster,
        ScriptedModel(lambda _: [MENDING, finish()]) as model,
    ):
        snapshot.load_redis(cluster.redis, (RECORDED / "ledger.jsonl").read_text())
        cluster.launch(**places, **{sandbox.OPT_IN: "1"}, **model.environment).ready()
        yield cluster.client, repo, model


def assert_made_anew(run, repo):
    result = run.result(120)
    assert result["status"] == "committed", result["reason"]
    code = repo.git("show", f"{result['branch']}:shop/prices.py")
    assert "price - price" in code and OLD not in code


@pytest.mark.parametrize("place", ["context", "executor", "reflection"])
def test_a_run_that_was_cut_off_explores_on_a_clean_workspace(upgraded, place):
    client, repo, _ = upgraded
    assert_made_anew(client.get(key=place), repo)


@pytest.mark.parametrize("answer", ["approve", "revise"])
def test_a_run_that_was_asking_starts_again_and_asks_about_its_new_change(upgraded, answer):
    client, repo, model = upgraded
    run = client.get(key=answer)
    assert OLD in run.questions()[0].details["diff"]
    run.answer(answer)
    if answer == "revise":
        wait_for(run.questions, "the question of what to change", 120)
        run.answer(WISH)
    [question] = wait_for(run.questions, "a new question", 120)
    assert OLD not in question.details["diff"] and not repo.git("branch", "--list", answer)
    assert answer == "approve" or any(WISH in prompt for prompt in model.prompts)
    run.answer("approve")
    assert_made_anew(run, repo)


def test_a_run_that_was_asking_stops_if_it_is_told_to(upgraded):
    client, repo, _ = upgraded
    run = client.get(key="abort")
    run.answer("abort")
    assert run.result(120)["status"] == "aborted"
    assert not repo.git("branch", "--list", "abort")


def test_a_run_whose_agent_had_ended_commits_what_was_approved(upgraded):
    client, repo, _ = upgraded
    assert client.get(key="commit").result(120)["status"] == "committed"
    assert OLD in repo.git("show", "commit:shop/prices.py")
