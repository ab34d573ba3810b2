"""The whole workflow, on real git and real pytest, with a scripted model."""

import pytest

from stretto import RunFailed, testing
from stretto.skills.code.agent import WORKFLOW, workflow
from stretto.skills.code.memory.memory import Memory
from stretto.skills.code.tools import sandbox
from stretto.testing import Answer, ScriptedModel
from tests.support.fixing import (
    MEND,
    MENDING,
    QUICK,
    RIGHT,
    RULES,
    TASK,
    attempt,
    call,
    edit,
    everything,
    finish,
    wrong,
)


def test_a_wrong_first_patch_fails_its_tests_and_the_model_amends_it(fix, repo, tmp_path):
    model, head = (
        ScriptedModel(wrong(), [call("edit_file", **edit("/ 10", "/ 100")), finish()]),
        repo.git("rev-parse", "HEAD"),
    )
    result = fix(model, {"human_gate": "approve"})

    assert (result["status"], result["plans"], result["reflections"]) == ("committed", 2, 1)
    first, second = model.prompts
    assert "return price + price * percent / 100" in first and "110.0 == 90" in first
    setback = second.partition("Attempt 1 is sent back")[2]
    assert "- price * percent / 10\n" in setback and "0.0 == 90" in setback
    assert "shop/cart.py::total calls shop/prices.py::discounted" in setback
    branch = result["branch"]
    assert repo.git("log", "--format=%H %P %s", f"main..{branch}") == (
        f"{result['commit']} {head} Subtract the discount"
    )
    assert repo.git("diff", "--name-only", "main", branch) == "shop/prices.py"
    assert repo.git("show", f"{branch}:shop/prices.py").endswith("price - price * percent / 100")
    assert set(result["scores"].values()) == {1} and len(result["scores"]) == 6
    assert repo.git("status", "--short", "--branch", "--ignored") == "## main"
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert not [one for one in (tmp_path / "workspaces").iterdir() if one.is_dir()]
    cases = Memory(repo.root).recall(TASK).cases
    assert sorted(case.patch.verdict for case in cases) == ["accepted", "failed"]


@pytest.mark.heavy
def test_three_rejections_by_the_review_abort_and_leave_the_repository_untouched(fix, repo):
    repo.write({"notes.txt": "Not committed.", "shop/web.py": "# Half done.\n"})
    before, model = everything(repo), ScriptedModel(wrong(10), wrong(20), wrong(50), RIGHT)
    result = fix(model)

    assert (result["status"], result["commit"], result["rejections"]) == ("aborted", None, 3)
    assert "test_discount" in result["reason"] and "rejection 3 of 3" in result["reason"]
    again = "Failed after your last attempt too: tests/test_cart.py::test_discount."
    assert [again in prompt for prompt in model.prompts] == [False, False, True]
    assert "approach" not in model.prompts[2].partition("is sent back")[2]
    assert everything(repo) == before


def test_three_rejections_by_a_person_abort_and_leave_the_repository_untouched(fix, repo):
    plans = [attempt(edit("price + price", f"price - price{' * 1' * n}")) for n in range(4)]
    before, model = everything(repo), ScriptedModel(*plans)
    result = fix(model, {"human_gate": "reject"}, test_command=QUICK)

    assert (result["status"], result["plans"], result["rejections"]) == ("aborted", 3, 3)
    assert result["reason"].startswith("A person rejected the change.")
    assert everything(repo) == before


def test_a_patch_that_breaks_a_rule_or_leaves_the_workspace_is_blocked(fix, repo, tmp_path):
    (tmp_path / "outside").mkdir()
    (repo.root / "link").symlink_to(tmp_path / "outside")
    repo.write({"architecture.toml": RULES}).commit()
    importing = edit("def discounted", "from shop.web import render\n\n\ndef discounted")
    model = ScriptedModel(
        attempt(MEND, importing),
        attempt(MEND, edit("", "x = 1\n", "link/planted.py")),
        attempt(MEND, edit("", "x = 1\n", "../../../../planted.py")),
        RIGHT,
    )
    result = fix(model, test_command=QUICK)

    assert "shop/web.py" in model.prompts[0].partition("## Architecture rules")[2]
    causes = ["breaks an architecture rule", "is a symbolic link", "leaves the workspace"]
    for number, cause in enumerate(causes, 1):
        assert cause in model.prompts[number].rpartition("Error: ")[2]
    assert not list(tmp_path.rglob("planted.py"))
    assert repo.git("diff", "--numstat", "main", result["branch"]) == "1\t1\tshop/prices.py"


@pytest.mark.parametrize(
    ("answers", "files"),
    [
        (["approve"], ["README.md", "shop/prices.py"]),
        (["revise", "Keep it"], ["shop/prices.py"]),
        (["abort"], []),
    ],
)
def test_a_high_risk_tool_waits_for_a_person(fix, answers, files):
    model = ScriptedModel(call("delete_file", path="README.md"), [MENDING, finish()])
    given = [Answer(one, "ada") for one in answers]
    result = fix(model, {"explorer": given, "human_gate": "approve"}, test_command=QUICK)
    assert result["files"] == files and bool(result["commit"]) == bool(files)
    assert ("They ask: Keep it" in model.prompts[-1]) == ("revise" in answers)


@pytest.mark.heavy
def test_a_patch_cannot_pass_by_removing_or_bending_the_failing_test(fix):
    cheats = [("def test_discount", "def later"), ("== 90", "== 110")]
    model = ScriptedModel(*(attempt(edit(*cheat, "tests/test_cart.py")) for cheat in cheats))
    result = fix(model, plans=2)
    assert "do not pass: tests/test_cart.py::test_discount" in model.prompts[1]
    assert result["status"] == "aborted" and "only so do they pass" in result["reason"]


def test_unattended_work_that_needs_a_person_is_not_committed(fix):
    risky = attempt(MEND, edit('f"{amount:.2f}"', "eval(amount)", "shop/web.py"))
    result = fix(ScriptedModel(risky), test_command=QUICK, plans=1)
    assert result["status"] == "aborted"
    assert "Only a person could approve this. It adds unsafe code" in result["reason"]


@pytest.mark.heavy
def test_a_refactoring_is_scored_on_its_lint_interface_and_scope(fix, repo):
    repo.write(
        {"shop/prices.py": "def discounted(price, n):\n    return price - price * n / 100\n"}
    )
    repo.commit()
    renaming = call("rename_symbol", symbol="discounted", new_name="net")
    stray = call("edit_file", **edit("def render", "import os\n\n\ndef render", "shop/web.py"))
    result = fix(
        ScriptedModel([renaming, stray, finish(files=["shop/prices.py"])]),
        kind="refactoring",
        task="Rename discounted to net",
    )
    assert (result["status"], result["kind"]) == ("committed", "refactoring")
    scores = {"correctness": 1, "completeness": 1, "safety": 0.7, "style": 0.8, "efficiency": 0.667}
    assert result["scores"].items() > scores.items()
    assert any("README.md:1" in doubt for doubt in result["doubts"])


def test_a_spent_budget_fails_the_run_and_discards_the_workspace(fix, repo):
    before = everything(repo)
    with pytest.raises(RunFailed) as caught:
        fix(ScriptedModel(RIGHT), flow=workflow({"tokens": 10}), test_command=QUICK)
    assert caught.value.kind == "quota"
    assert everything(repo) == before


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"branch": "main"}, "already a branch 'main'"),
        ({"branch": "main/fix"}, "already a branch 'main'"),
        ({"branch": "a b"}, "cannot be the name of a branch"),
        ({"base": "--all"}, "has no commit '--all'"),
        ({"thresholds": {"rejects": 1}}, "threshold 'rejects'"),
        ({"shares": {"maps": 1}}, "no share 'maps'"),
        ({"tuning": {"speed": 1}}, "no number 'speed'"),
        ({"repo": "/"}, "may not read '/'"),
        ({"test_command": ["no-such-runner"]}, "cannot be started with `no-such-runner`"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_asked(fix, inputs, message):
    model = ScriptedModel(RIGHT)
    with pytest.raises(RunFailed, match=message):
        fix(model, **inputs)
    assert not model.prompts


def test_it_needs_the_permission(repo):
    with pytest.raises(RunFailed) as caught:
        testing.run(WORKFLOW, {"task": TASK, "repo": str(repo.root)}, model=ScriptedModel())
    assert caught.value.kind == "permission"


@pytest.mark.heavy
def test_tests_that_pass_by_a_change_of_their_runner_need_a_person(fix):
    plugin = edit("", "def pytest_pyfunc_call():\n    return True\n", "lenient.py")
    packaging = edit("", "[project]\nname = 'shop'\n", "pyproject.toml")
    loading = edit("-autoload", "-autoload -p lenient", "pytest.ini")
    result = fix(ScriptedModel(attempt(plugin, packaging, loading)), plans=1)
    assert result["status"] == "aborted"
    assert "it changes how they are run: pytest.ini." in result["reason"]


def test_without_a_sandbox_it_refuses_before_any_code_runs(fix, repo, monkeypatch):
    monkeypatch.delenv(sandbox.OPT_IN)
    monkeypatch.setattr(sandbox, "state", lambda: "none, because bubblewrap is not installed")
    ran, model = repo.root / "ran", ScriptedModel(RIGHT)
    with pytest.raises(RunFailed, match=sandbox.OPT_IN) as caught:
        fix(model, test_command=["touch", str(ran)])
    assert (caught.value.kind, model.prompts, ran.exists()) == ("permission", [], False)
