"""The agent on real workers, and on the command line."""

import signal
import subprocess
from contextlib import closing

import pytest

from stretto import RunFailed
from stretto.skills.code.agent import WORKFLOW
from stretto.skills.code.pack.access import ROOTS
from stretto.skills.code.workspace.places import WORKSPACES
from stretto.testing import ScriptedModel
from tests.ops.command import Shell
from tests.support.fixing import MEND, RIGHT, TASK, attempt, call, edit, everything, finish, wrong
from tests.support.waiting import wait_for

#: Holds a worker at the worst moments: when a tool has done its work, and nothing has recorded it.
HOLD = """
import time
from pathlib import Path

import stretto


@stretto.guard
def hold(call, proceed):
    result = proceed()
    name = call.skill.name
    if name in ("edit_file", "create_file", "git_commit"):
        with open("calls", "a") as calls:
            print(name, file=calls)
        if not Path(name).exists():
            Path(name).touch()
            time.sleep(600)
    return result
"""


@pytest.mark.heavy
def test_a_worker_killed_mid_run_applies_no_patch_twice(new_cluster, repo, places, tmp_path):
    (tmp_path / "hold.py").write_text(HOLD)
    # Its `old` is still there afterwards, so it would fit a second time.
    noting = edit("def total", "# Discounts lower it.\ndef total", "shop/cart.py")
    edits = [call("edit_file", **one) for one in (noting, MEND)]
    creating = call("create_file", path="NEWS", content="Mended.\n")
    with ScriptedModel([*edits, creating, finish()]) as model:
        cluster = new_cluster()

        def start():
            return cluster.launch(slots=1, skills="hold.py", **places, **model.environment).ready()

        worker = start()
        inputs = {"task": TASK, "repo": str(repo.root), "approval": "auto", "branch": "mended"}
        run = cluster.client.submit(WORKFLOW, inputs, permissions=["code"])
        for tool in ("edit_file", "create_file", "git_commit"):
            wait_for((tmp_path / tool).exists, tool, 90)
            worker.kill()
            worker = start()
        result = run.result(90)

    calls = (tmp_path / "calls").read_text().split()
    assert calls == [*["edit_file"] * 3, *["create_file"] * 2, *["git_commit"] * 2]
    assert len(model.prompts) == result["plans"] == 1
    assert repo.git("show", "mended:shop/cart.py").count("# Discounts lower it.") == 1
    assert repo.git("rev-list", "main..mended") == result["commit"]
    assert result["files"] == ["NEWS", "shop/cart.py", "shop/prices.py"]
    assert len(repo.git("worktree", "list").splitlines()) == 1


@pytest.mark.heavy
def test_a_workspaces_steps_wait_for_a_worker_that_can_see_it(new_cluster, repo, places, tmp_path):
    cluster = new_cluster()
    near = cluster.launch(slots=1, **places).ready()
    made = cluster.run(
        {"skill": "workspace_create", "with": {"repo": str(repo.root)}}, permissions=["code"]
    )
    near.kill()
    cluster.launch(slots=1, **places | {WORKSPACES: str(tmp_path / "another-disk")}).ready()
    step = {"skill": "git_log", "with": {"workspace": made["id"]}}
    with pytest.raises(RunFailed, match="no workspace"):
        cluster.run(step, permissions=["code"], tenant="other")

    run = cluster.submit(step, permissions=["code"])
    assert any("Waiting for a worker that can see" in str(one.data) for one in run.events())
    cluster.launch(slots=1, **places)
    assert run.result(90)["commits"][0]["subject"] == "Open the shop"


@pytest.fixture
def shell(tmp_path, places):
    with closing(Shell(tmp_path)) as shell:
        shell.env |= places
        yield shell


@pytest.mark.heavy
def test_the_command_explains_asks_and_takes_a_persons_wish_to_the_planner(shell, repo):
    second = attempt(MEND, edit("The price", "What is left"), doubts=["It may go negative."])
    second[-1].args["alternatives"] = {"Negate the percent": "callers would be surprised"}
    with ScriptedModel(wrong(), RIGHT, second) as model:
        shell.env |= model.environment
        command = shell.start(
            "code", "fix", TASK, "--repo", repo.root / "shop", stdin=subprocess.PIPE
        )
        command.popen.communicate(b"yes please\nrevise\nReword the docstring\napprove\n", 170)
        command.ends()

    assert "Reword the docstring" in model.prompts[2]
    assert "different approach" not in model.prompts[2]
    assert "What is left" in repo.git("show", f"{command.out.strip()}:shop/prices.py")
    for text in (
        "Attempt 1 has failed. These tests do not pass: tests/test_cart.py::test_discount.",
        "\n+    return price - price * percent / 100\n",
        "Decision: approve, with confidence 90%",
        "The discount is added, and should be subtracted.",
        "Evidence from code:\n  read ",
        "shop/cart.py::total calls shop/prices.py::discounted",
        "Evidence from documents:\n  README.md:1 names discounted",
        "fixed: tests/test_cart.py::test_discount",
        "Negate the percent: callers would be surprised",
        "Open doubts:\n  It may go negative.",
        "[approve | revise | reject | abort]",
    ):
        assert text in command.err


@pytest.mark.heavy
def test_the_command_fails_when_the_agent_gives_up(shell, repo):
    before = everything(repo)
    with ScriptedModel(wrong()) as model:
        shell.env |= model.environment
        options = ["--yes", "--json", "--plans", "1", "--test-command", "sh -c 'exit 1'"]
        command = shell("code", "fix", TASK, "--repo", repo.root, *options, code=1)
    assert command.json["status"] == "aborted"
    assert "Nothing was committed. No plan is left after 1." in command.err
    assert everything(repo) == before


@pytest.mark.heavy
def test_the_command_runs_on_the_named_pool_of_a_service(new_cluster, shell, repo, places):
    cluster = new_cluster()
    with ScriptedModel(RIGHT) as model:
        # The default pool has neither the repository nor a model, and the command has no model.
        cluster.launch(slots=1, **places | {ROOTS: str(shell.folder)}).ready()
        cluster.launch("near", slots=1, **places, **model.environment).ready()
        (shell.folder / "task.md").write_text(TASK, "utf-16")
        # The path is relative to the workers' folder, and leads nowhere from the command's.
        fix = "code", "fix", "@task.md", "--repo", "shop", "--url", cluster.url
        assert "may not read 'shop'" in shell(*fix, code=1).err
        command = shell.start(*fix, "--pool", "near", stdin=subprocess.PIPE)
        command.popen.communicate(b"approve\n", 170)
        command.ends()

    assert TASK in model.prompts[0] and "? Commit this" in command.err
    assert "price - price" in repo.git("show", f"{command.out.strip()}:shop/prices.py")
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_the_command_says_at_once_what_it_lacks(shell, repo):
    assert "write @@" in shell("code", "fix", "@cached is slow", code=2).err
    assert "Give its --url" in shell("code", "fix", TASK, "--pool", "near", code=2).err
    assert "needs a language model" in shell("code", "fix", TASK, "--repo", repo.root, code=2).err
    assert not list(shell.folder.iterdir())


@pytest.mark.heavy
def test_ctrl_c_at_the_question_discards_the_workspace(shell, repo):
    before = everything(repo)
    with ScriptedModel(RIGHT) as model:
        shell.env |= model.environment
        arguments = ["code", "fix", TASK, "--repo", repo.root, "--kind", "chore"]
        command = shell.start(*arguments, stdin=subprocess.PIPE)
        with command.popen.stdin:
            command.wait_to_say("? Commit this")
            command.signal(signal.SIGINT)
            command.ends(1)
    assert everything(repo) == before
