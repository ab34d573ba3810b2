"""The tools, called as skills in a real worktree."""

import subprocess
import venv

import pytest

from stretto import CallFailed, RunFailed, testing
from stretto.skills.code.errors import OutOfBounds
from stretto.skills.code.workspace.paths import confined
from tests.docs.pages import defined_on
from tests.support.catalog import built_ins
from tests.support.fixing import MEND, RULES, edit, everything

TOOLS = [
    "propose_patch",
    "apply_patch",
    "edit_file",
    "create_file",
    "delete_file",
    "rename_symbol",
    "syntax_check",
    "type_check",
    "lint_run",
    "run_tests",
    "git_diff",
    "git_blame",
    "git_log",
    "git_commit",
    "git_reset",
]


def test_every_tool_declares_its_contract_and_none_is_routed_to():
    skills = built_ins().skills
    for tool in map(skills.get, TOOLS):
        assert "\nRequires: " in tool.description and "\nEnsures: " in tool.description
        assert tool.side_effect and tool.risk and tool.tags[-1].startswith("cost:")
        assert tool.built_in and not tool.routable and tool.requires == ["code"]
    assert [name for name in TOOLS if skills[name].risk == "high"] == ["delete_file", "git_commit"]
    assert skills["code_agent"].built_in


@pytest.mark.parametrize(
    "path",
    [
        *("../x", "a/../../x", "/etc/passwd", "", ".", "a\0b", "a\nb", "a\\..\\b", "a" * 300),
        *(".git", ".git/config", "a/.GIT/hooks/x", ".git ./x", "GIT~1/x", ".g\u200cit/x"),
        *("out/x", "out", "in/x", "dangling", "real/../out/x"),
    ],
)
def test_no_path_leaves_a_workspace(tmp_path, path):
    (tmp_path / "real").mkdir()
    for name, target in {"out": tmp_path.parent, "in": "real", "dangling": "../none"}.items():
        (tmp_path / name).symlink_to(target)
    with pytest.raises(OutOfBounds):
        confined(tmp_path, path)
    assert confined(tmp_path, "./real//.gitignore") == "real/.gitignore"


def test_every_tool_that_takes_a_path_confines_it(in_workspace):
    @in_workspace
    def _(use):
        for path in ("../x.py", ".git"):
            calls = {
                "propose_patch": {"edits": [edit("", "x", path)]},
                "edit_file": edit("", "x", path),
                "create_file": {"path": path, "content": "x"},
                "run_tests": {"tests": [f"{path}::test"]},
                **{name: {"path": path} for name in ("delete_file", "git_blame", "git_log")},
                **{
                    n: {"paths": [path]}
                    for n in ("type_check", "lint_run", "git_diff", "git_reset")
                },
            }
            assert {use.refusal(tool, **args).kind for tool, args in calls.items()} == {
                "permission"
            }


def test_a_patch_is_applied_only_if_its_syntax_is_sound_and_only_once(in_workspace):
    @in_workspace
    def _(use):
        file = use.tree / "shop/prices.py"
        original = file.read_text()
        good, other, bad = (
            use("propose_patch", edits=[edit("/ 100", new)])["patch"]
            for new in ("/ 100 + 1", "/ 10", "/ (")
        )
        assert use("syntax_check", patch=bad)["diagnostics"][0]["line"] == 3
        assert "not valid syntax" in use.refusal("apply_patch", patch=bad).message
        assert file.read_text() == original
        assert use("syntax_check", patch=other)["ok"]

        report = use("apply_patch", patch=good)
        assert report["read"] == report["written"] == ["shop/prices.py"]
        assert report["seconds"] >= 0 and not report["truncated"] and "run_tests" in report["next"]
        assert use("apply_patch", patch=good)["written"] == []
        assert "Propose it again" in use.refusal("apply_patch", patch=other).message
        assert file.read_text() == original.replace("/ 100", "/ 100 + 1")


def test_an_edit_that_does_not_fit_says_why(in_workspace):
    @in_workspace
    def _(use):
        for bad, cause in [
            (edit("price", "cost"), "more than once"),
            (
                edit("return price+price*percent/100", ""),
                "\n    return price + price * percent / 100\n",
            ),
            (edit("", "x"), "is there already"),
            (edit("x", "y", "none.py"), "does not exist"),
            (edit("x", "y", "shop"), "is not a file"),
            (edit("", "y", "README.md/x"), "a folder above it"),
            (edit("/ 100", "/ 100"), "change nothing"),
        ]:
            assert cause in use.refusal("propose_patch", edits=[bad]).message
        assert "not valid syntax" in use.refusal("create_file", path="a.py", content="(").message


def test_a_commit_keeps_modes_line_ends_and_encodings_and_is_what_the_diff_shows(
    in_workspace, repo
):
    repo.write({"run.sh": b"echo a\r\necho b\r\n", "old.txt": b"caf\xe9 one", "gone.txt": "x\n"})
    (repo.root / "run.sh").chmod(0o755)
    repo.commit()
    (repo.root / ".git/hooks/reference-transaction").write_text("#!/bin/sh\nexit 1\n")
    (repo.root / ".git/hooks/reference-transaction").chmod(0o755)

    @in_workspace
    def _(use):
        assert "Nothing has changed" in use.refusal("git_commit", message="m", branch="b").message
        use.patch(edit("a\necho b", "c\necho d", "run.sh"), edit("one", "two", "old.txt"))
        use("create_file", path="new/a b.txt", content="no line end")
        use("delete_file", path="gone.txt")
        diff = use("git_diff", paths=["run.sh", "new", "gone.txt"])["diff"]
        subprocess.run(["git", "apply", "--check"], cwd=repo.root, input=diff.encode(), check=True)
        first, again = (use("git_commit", message="Change", branch="b") for _ in range(2))
        assert first["commit"] == again["commit"] == repo.git("rev-parse", "b")
        assert "already a branch" in use.refusal("git_commit", message="m", branch="main").message

    def committed(path):
        return subprocess.check_output(["git", "show", f"b:{path}"], cwd=repo.root)

    assert [*map(committed, ["run.sh", "old.txt"])] == [b"echo c\r\necho d\r\n", b"caf\xe9 two"]
    assert repo.git("diff", "--summary", "main", "b").split() == (
        ["delete", "mode", "100644", "gone.txt", "create", "mode", "100644", "new/a", "b.txt"]
    )


def test_a_reset_goes_back_to_the_snapshot_and_a_discard_leaves_no_trace(in_workspace, repo):
    before = everything(repo)

    @in_workspace
    def _(use):
        def files():
            return {one: one.is_file() and one.read_bytes() for one in use.tree.rglob("*")}

        snapshot = files()
        use.patch(MEND, edit("", "x = 1\n", "deep/er/new.py"))
        use("delete_file", path="README.md")
        assert use("git_reset", paths=["deep"])["written"] == ["deep/er/new.py"]
        assert use("git_reset")["written"] == ["README.md", "shop/prices.py"]
        assert files() == snapshot
        for path in ("tests/test_cart.py", "tests/test_web.py"):
            use("delete_file", path=path)
        assert "a file and a folder" in use.refusal("create_file", path="tests", content="").message
        use("git_reset")
        assert files() == snapshot
        use.ctx.call("workspace_discard", {"workspace": use.id})
        assert "no workspace" in use.refusal("git_diff").message

    assert everything(repo) == before


def test_files_that_a_killed_worker_left_half_written_are_put_right(in_workspace):
    @in_workspace
    def _(use):
        use.patch(MEND)
        whole = (file := use.tree / "shop/prices.py").read_text()
        file.write_text(whole[:10])
        use("git_diff")
        assert file.read_text() == whole
        (use.tree / "stray.py").touch()
        assert use.refusal("git_diff").type == "PostconditionFailed"


def test_rules_block_every_writer_and_cannot_be_loosened(in_workspace, repo):
    rules = RULES.replace('"shop/prices.py"', '"shop/p*.py"')
    repo.write({"architecture.toml": rules}).commit()

    @in_workspace
    def _(use):
        refusal = use.refusal("create_file", path="shop/pay.py", content="import shop.web\n")
        assert refusal.kind == "permission" and "prices-are-plain" in refusal.message
        assert "only a person" in use.refusal("delete_file", path="architecture.toml").message
        with pytest.raises(CallFailed, match="only a person"):
            use.patch(edit("shop/web.py", "none.py", "architecture.toml"))
        assert use("git_diff")["diff"] == ""


def test_the_skills_that_read_code_see_a_workspaces_changes(in_workspace):
    @in_workspace
    def _(use):
        use.patch(MEND)
        place = {"repo": f"workspace:{use.id}"}
        assert (
            "price - price" in use.ctx.call("open_file", {"path": "shop/prices.py", **place}).text
        )
        assert "discounted" in use.ctx.call("repo_map", place)["text"]
        with pytest.raises(CallFailed, match="no workspace"):
            use.ctx.call("repo_map", {"repo": "workspace:.."})


def test_a_workspace_of_a_later_release_is_refused(in_workspace):
    @in_workspace
    def _(use):
        file = use.tree.parents[1] / "origin.json"
        written = file.read_text()
        file.write_text(written.replace('"format": 1', '"format": 2'))
        for skill in ("git_diff", "workspace_discard"):
            assert "has format 2" in use.refusal(skill).message
        file.write_text(written)


def test_without_git_a_workspace_says_so(repo, monkeypatch):
    monkeypatch.setenv("PATH", "")
    step = {"skill": "workspace_create", "with": {"repo": str(repo.root)}}
    with pytest.raises(RunFailed, match="needs git"):
        testing.run({"steps": step}, permissions=["code"])


def test_history(in_workspace, repo):
    repo.write({"shop/web.py": "def render(amount):\n    return str(amount)\n"}).commit("Plain", 1)

    @in_workspace
    def _(use):
        log = use("git_log", limit=1)
        assert [one["subject"] for one in log["commits"]] == ["Plain"] and log["truncated"]
        assert len(use("git_log", path="README.md")["commits"]) == 1
        lines = use("git_blame", path="shop/web.py")["lines"]
        assert [(one["line"], one["author"], one["date"], one["subject"]) for one in lines] == [
            (1, "Ada", "2023-11-14", "Open the shop"),
            (2, "Ada", "2023-11-15", "Plain"),
        ]


RENAMES = {
    "python": (
        "Base.@",
        {
            "a.py": """
                class Base:
                    def @(self):
                        return "é"


                class Child(Base):
                    def @(self):
                        return "é" + super().@() + self.@()  # size


                class Other:
                    def size(self):
                        return self.size()
                """,
            "b.py": "from a import Base\n\nsize = Base().@()\n",
        },
    ),
    "imports": (
        "a.@",
        {
            "a.py": "__all__ = ('@',)\nword = 'size'\ndef @(f):\n    return f\n",
            "b.py": "import a\nfrom a import @\nfrom a import @ as z\n\nz(a.@(@))\n",
            "c.py": "from a import @\n\n\n%@\ndef f(size):\n    return size\n",
        },
    ),
    "typescript": (
        "@",
        {
            "a.ts": "export function @(n: number) { return n }\n",
            "b.ts": 'import { @ } from "./a"\nconst o = { size: @(1) }\n',
        },
    ),
    "go": ("@", {"go.mod": "module m\n", "a.go": "package m\nfunc @() int { return @() }\n"}),
}


@pytest.mark.parametrize(("symbol", "files"), RENAMES.values(), ids=RENAMES)
def test_a_rename_changes_what_means_the_symbol_and_nothing_else(in_workspace, repo, symbol, files):
    def named(name):
        return {path: text.replace("@", name).replace("%", "@") for path, text in files.items()}

    wanted = {path: (repo.write(named("extent")).root / path).read_text() for path in files}
    repo.write(named("size")).commit()

    @in_workspace
    def _(use):
        use("rename_symbol", symbol=symbol.replace("@", "size"), new_name="extent")
        assert {path: (use.tree / path).read_text() for path in files} == wanted


def test_a_rename_that_would_break_the_code_is_refused(in_workspace):
    @in_workspace
    def _(use):
        for name, cause in {"a b": "identifier", "class": "syntax", "total": "already"}.items():
            assert cause in use.refusal("rename_symbol", symbol="discounted", new_name=name).message


def test_lint_and_types_report_only_what_is_new(in_workspace, repo):
    old = "import os\n\n\ndef half(n: int) -> str:\n    return n\n"
    repo.write({"a.py": old, "b.py": "from a import half\n\nhalf(1)\n"}).commit()

    @in_workspace
    def _(use):
        use.patch(
            edit("import os", "import os\nimport re", "a.py"), edit("n: int", "n: int, m", "a.py")
        )
        assert [one["line"] for one in use("lint_run")["diagnostics"]] == [2]
        assert [one["line"] for one in use("lint_run", paths=["a.py"])["diagnostics"]] == [1, 2]
        report = use("type_check")
        assert [(one["path"], one["line"]) for one in report["diagnostics"]] == [("b.py", 3)]
        assert not report["ok"] and "import re" in (use.tree / "a.py").read_text()


@pytest.mark.heavy
def test_tests_are_compared_with_the_snapshots_and_can_be_only_those_affected(in_workspace):
    @in_workspace
    def _(use):
        before = use("run_tests")
        assert (before["ok"], before["passed"], before["failed"]) == (False, 2, 1)
        use.patch(MEND)
        after = use("run_tests", affected=True)
        assert (after["read"], after["passed"]) == (["tests/test_cart.py"], 2)
        assert after["fixed"] == ["tests/test_cart.py::test_discount"] and not after["dropped"]
        use.patch(edit(".2f", ".1f", "shop/web.py"))
        use.patch(edit("def test_no_discount", "def plain", "tests/test_cart.py"))
        last = use("run_tests")
        assert last["broken"] == ["tests/test_web.py::test_render"]
        assert last["dropped"] == ["tests/test_cart.py::test_no_discount"]


def test_what_tests_write_does_not_stay(in_workspace):
    def body(use):
        use.patch(MEND)
        diff, readme = use("git_diff")["diff"], (use.tree / "README.md").read_text()
        assert use("run_tests")["ok"]
        assert (use("git_diff")["diff"], (use.tree / "README.md").read_text()) == (diff, readme)
        assert "price - price" in (use.tree / "shop/prices.py").read_text()
        assert not (use.tree / "litter").exists()

    meddle = "echo x > README.md && touch litter && ln -sf ../README.md shop/prices.py"
    in_workspace(body, test_command=["sh", "-c", meddle])


@pytest.mark.heavy
def test_the_checkouts_environment_serves_the_type_checker(in_workspace, repo, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    venv.create(repo.root / ".venv", symlinks=True)
    (next(repo.root.glob(".venv/lib/*/site-packages")) / "vendor.py").write_text("rate = 1\n")

    @in_workspace
    def _(use):
        use("create_file", path="a.py", content="import vendor\nimport absent\n")
        assert [one["line"] for one in use("type_check")["diagnostics"]] == [2]
        assert not (use.tree / ".venv").exists()


@pytest.mark.heavy
def test_the_manuals_workflow_runs(repo, tmp_path):
    flow = defined_on("docs/code/how-to/edit-from-a-workflow.md", tmp_path)["try_edits"]
    inputs = {"repo": str(repo.root), "edits": [MEND]}
    assert testing.run(flow, inputs, permissions=["code"]).startswith("Tests: 3 passed.")


def test_what_the_tests_have_left_is_no_stray_when_a_patch_stops_ignoring_it(in_workspace):
    def body(use):
        use("run_tests")
        assert (use.tree / "__pycache__/left").exists()
        use.patch(edit("__pycache__/", "build/", ".gitignore"))
        assert use("git_diff")["read"] == [".gitignore"]
        assert use("run_tests")["ok"] and not (use.tree / "__pycache__/left").exists()

    in_workspace(body, test_command=["sh", "-c", "mkdir -p __pycache__; : > __pycache__/left"])
