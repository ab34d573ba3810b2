import pytest

from stretto import testing
from stretto.skills.code.agent import WORKFLOW
from stretto.skills.code.memory.memory import Memory
from stretto.skills.code.pack.access import ROOTS
from stretto.skills.code.tools import sandbox
from stretto.skills.code.workspace.places import WORKSPACES
from stretto.testing import ScriptedModel
from tests.support.fixing import RIGHT, TASK, shop, wrong


@pytest.mark.heavy
def test_the_next_plan_hears_that_the_last_fix_was_reverted(tmp_path, monkeypatch):
    monkeypatch.setenv(ROOTS, str(tmp_path))
    monkeypatch.setenv(WORKSPACES, str(tmp_path / "workspaces"))
    monkeypatch.setenv(sandbox.OPT_IN, "1")
    repo = shop(tmp_path / "shop")
    repo.git("config", "user.name", "Ada")
    repo.git("config", "user.email", "ada@example.org")
    check = ["grep", "-q", "price - price .* 100$", "shop/prices.py"]
    inputs = {"task": TASK, "repo": str(repo.root), "approval": "auto", "test_command": check}

    first = testing.run(WORKFLOW, inputs, model=ScriptedModel(wrong(), RIGHT), permissions=["code"])
    repo.git("merge", "--squash", first["branch"])
    repo.commit("Discounts (#3)")
    assert [case.outcome for case in Memory(repo.root).cases()] == ["kept", "failed"]
    repo.git("revert", "--no-edit", "HEAD")

    model = ScriptedModel(RIGHT)
    testing.run(WORKFLOW, inputs, model=model, permissions=["code"])
    assert "was merged, and people reverted it" in model.prompts[0]
    assert "failed its checks" in model.prompts[0]

    model = ScriptedModel(RIGHT)
    testing.run(WORKFLOW, inputs, model=model, permissions=["code"], tenant="acme")
    assert "reverted" not in model.prompts[0]
    assert [len(Memory(repo.root, one).cases()) for one in ("default", "acme")] == [3, 1]
