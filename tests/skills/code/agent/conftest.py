import os
from dataclasses import dataclass

import pytest

from stretto import CallFailed, Context, testing
from stretto.skills.code.agent import WORKFLOW
from stretto.skills.code.pack.access import ROOTS
from stretto.skills.code.tools import sandbox
from stretto.skills.code.workspace.places import WORKSPACES
from tests.support.fixing import TASK, shop


@pytest.fixture
def places(tmp_path, monkeypatch):
    """The variables that keep a worker within this test's folder."""
    variables = {
        ROOTS: str(tmp_path),
        WORKSPACES: str(tmp_path / "workspaces"),
        sandbox.OPT_IN: "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


@pytest.fixture
def repo(tmp_path, places):
    return shop(tmp_path / "shop")


@pytest.fixture
def fix(repo):
    """Runs the agent in this process. With `answers`, it asks."""

    def run(model, answers=None, flow=WORKFLOW, **inputs):
        inputs = {"task": TASK, "repo": str(repo.root), **inputs}
        inputs["approval"] = "ask" if answers else "auto"
        return testing.run(flow, inputs, answers=answers, model=model, permissions=["code"])

    return run


@dataclass
class Bench:
    """Calls the tools as skills, in one workspace."""

    ctx: Context
    id: str
    tree: object

    def __call__(self, tool, **args):
        return self.ctx.call(tool, {"workspace": self.id, **args})

    def refusal(self, tool, **args):
        with pytest.raises(CallFailed) as caught:
            self(tool, **args)
        return caught.value

    def patch(self, *edits):
        patch = self("propose_patch", edits=edits)["patch"]
        return self("apply_patch", patch=patch)


@pytest.fixture
def in_workspace(repo, tmp_path):
    """Runs a test's body as a skill, with a `Bench`. It is used as a decorator."""

    def run(body, **options):
        raised = []

        def carrier(ctx: Context) -> None:
            try:
                id = ctx.call("workspace_create", {"repo": str(repo.root), **options})["id"]
                body(Bench(ctx, id, tmp_path / "workspaces" / id / "tree" / "shop"))
                ctx.call("workspace_discard", {"workspace": id})
            except BaseException as error:
                raised.append(error)

        testing.run({"steps": {"skill": "carrier"}}, {}, {"carrier": carrier}, permissions=["code"])
        if raised:
            raise raised[0]

    return run
