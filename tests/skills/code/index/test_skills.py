"""The pack's skills and its workflow, called as a workflow calls them."""

import subprocess
import sys

import pytest

from stretto import RunFailed, testing
from stretto.skills.code import extra
from stretto.skills.code.index.index import WORKFLOW
from stretto.skills.loading import load_packs
from stretto.testing import ScriptedModel
from tests.docs.pages import defined_on
from tests.skills.code.index.shop import SHOP, TOTAL, WITH_TAX, assert_equals_fresh
from tests.support.repository import Repo


@pytest.fixture(autouse=True)
def _in_the_repository(repo, monkeypatch):
    monkeypatch.chdir(repo.root)


def call(skill, model=None, **arguments):
    step = {"skill": skill, "with": {name: f"${{{name}}}" for name in arguments}}
    return testing.run({"steps": step}, arguments, model=model)


def refusal(skill, **arguments):
    with pytest.raises(RunFailed) as failure:
        call(skill, **arguments)
    return f"{failure.value.kind}: {failure.value.message}"


def test_the_workflow_makes_and_updates_the_same_index(repo, index):
    assert testing.run(WORKFLOW)["added"] == len(SHOP)
    assert_equals_fresh(index)
    repo.write({"shop/prices.py": "def other(): ...", "README.md": None})
    report = testing.run(WORKFLOW, {"by": "hash"})
    assert (report["snapshot"], report["changed"], report["removed"]) == (2, 1, 1)
    assert_equals_fresh(index)


def test_steps_agree_on_a_held_snapshot_or_see_the_latest_edit(repo):
    held = testing.run(WORKFLOW, {"hold": "1h"})["snapshot"]
    repo.write({"README.md": "New"})
    assert call("open_file", path="README.md", max_age="1h")["text"].startswith("# Shop")
    assert call("open_file", path="README.md")["text"] == "New"
    assert call("open_file", path="README.md", snapshot=held)["text"].startswith("# Shop")


def test_open_file_gives_lines_and_says_when_it_cuts(repo):
    assert call("open_file", path="./shop/../shop/cart.py", start_line=3, end_line=4) == {
        "path": "shop/cart.py",
        "language": "python",
        "start_line": 3,
        "end_line": 4,
        "total_lines": 9,
        "text": "class Basket:\n    def total(self):",
        "truncated": False,
        "snapshot": 1,
    }
    repo.write({"wide.txt": "a" * 200_000, "empty.txt": ""})
    for path, end, length, cut in [
        ("shop/cart.py", 1, 32, True),
        ("wide.txt", 1, 100_000, True),
        ("empty.txt", 0, 0, False),
    ]:
        found = call("open_file", path=path, max_lines=1)
        assert (found["end_line"], len(found["text"]), found["truncated"]) == (end, length, cut)


def test_no_path_leaves_the_repository_or_reaches_what_is_ignored(repo, tmp_path):
    outside = Repo(tmp_path / "project-secrets").write({"key.py": "KEY = 1"}).root
    (repo.root / "link").symlink_to(outside)
    repo.write({".gitignore": "private.txt", "private.txt": "KEY"}).commit()
    for path in ("../project-secrets/key.py", str(outside / "key.py"), "link/key.py"):
        assert "outside the repository" in refusal("open_file", path=path)
    for folder in (str(outside), "..", "link", ".git", "../missing"):
        assert refusal("repo_map", repo=folder).startswith("permission: This worker may not read")

    smuggled = ["private.txt", ".git/config", "link/key.py", "../project-secrets/key.py"]
    call("code_index_parse", repo=".", paths=smuggled)
    assert call("code_index_publish", repo=".", checked=0, head=None)["added"] == 0
    for path in smuggled[:2]:
        assert "has no file" in refusal("open_file", path=path)


@pytest.mark.parametrize("skill", ["repo_map", "code_index_scan"])
def test_other_tenants_read_only_the_folders_that_are_listed(skill, repo, monkeypatch):
    step = {"skill": skill, "with": {"repo": "${repo}"}}
    with pytest.raises(RunFailed, match="STRETTO_CODE_ROOTS"):
        testing.run({"steps": step}, {"repo": "."}, tenant="acme")
    monkeypatch.setenv("STRETTO_CODE_ROOTS", str(repo.root))
    assert "cart.py" in str(testing.run({"steps": step}, {"repo": "."}, tenant="acme"))


def test_a_worker_can_be_given_more_repositories(repo, tmp_path, monkeypatch):
    other = Repo(tmp_path / "vat").write({"vat.go": "package vat\nfunc WithTax() {}"}).root
    monkeypatch.setenv("STRETTO_CODE_ROOTS", f"{repo.root}:{other}")
    hits = call("code_search", query="with tax", repo=[".", str(other)])["hits"]
    assert {hit["repo"] for hit in hits} == {"project", "vat"}


@pytest.mark.parametrize(
    ("skill", "arguments", "message"),
    [
        ("open_file", {"path": "shop/cart.js"}, "Did you mean shop/cart.py?"),
        ("open_file", {"path": "shop"}, "is a folder"),
        ("open_file", {"path": "a\0"}, "is not a path"),
        ("open_file", {"path": "README.md", "start_line": 4}, "has 3 lines"),
        ("open_file", {"path": "README.md", "start_line": 2, "end_line": 1}, "before start_line"),
        ("repo_map", {"focus": ["shop"]}, "no file 'shop' to focus on"),
        ("repo_map", {"max_age": "soon"}, "soon"),
        ("repo_map", {"repo": "README.md"}, "not a folder"),
        ("graph_neighbors", {"symbol": "with_tux"}, "Did you mean shop.prices.with_tax?"),
        ("code_search", {"query": "(", "regex": True}, "("),
        ("build_context", {"query": "tax", "earlier": {"turns": 1}}, "`conversation`"),
    ],
)
def test_bad_input_is_explained(skill, arguments, message):
    said = refusal(skill, **arguments)
    assert said.startswith("bad_input: ")
    assert message in said


def test_symbols_are_found_and_their_neighbours_too():
    [found] = call("symbol_search", name="prices.with_tax")
    assert (found["id"], found["line"], found["doc"]) == (WITH_TAX, 3, "Adds value-added tax.")

    def around(symbol, **options):
        found = call("graph_neighbors", symbol=symbol, kinds=["calls"], **options)
        return [(one["symbol"]["id"], one["hops"]) for one in found["neighbors"]], found[
            "truncated"
        ]

    pay = "shop/checkout.py::pay"
    assert around("shop/prices.py:5", direction="in", hops=2) == ([(TOTAL, 1), (pay, 2)], False)
    assert around("pay", direction="out") == ([(TOTAL, 1)], False)
    assert around(TOTAL, limit=1) == ([(pay, 1)], True)


def test_impact_and_a_second_turn_of_context(repo):
    assert call("change_impact", targets=["with_tax"])["test_files"] == ["tests/test_checkout.py"]
    first = call("build_context", query="with_tax", shares={"map": 0})
    assert "return round(taxed, 2)" in first["text"]
    assert not first["spent"].get("map")
    repo.write({"shop/prices.py": SHOP["shop/prices.py"].replace("taxed, 2", "taxed, 3")})
    second = call("build_context", query="pay", earlier=first["conversation"])
    assert "-    return round(taxed, 2)" in second["text"]


def test_a_model_summarises_each_file_once_until_it_changes(repo):
    model = ScriptedModel(lambda prompt: "Does\ntax." if "RATE" in prompt else "Other.")
    assert "shop/prices.py  Does tax.\n" in call("repo_map", model, summaries=True)["text"]
    repo.write({"shop/prices.py": "a = 1"})
    assert "Does tax." not in call("repo_map", model, summaries=True)["text"]
    assert len(model.prompts) == len(SHOP) + 1


def test_the_manuals_workflow_shows_the_code_to_a_model(tmp_path):
    flow = defined_on("docs/code/how-to/give-code-to-a-model.md", tmp_path)["ask_the_code"]
    model = ScriptedModel("It is added.")
    testing.run(flow, {"query": "How is the tax worked out?"}, model=model)
    assert "taxed = amount * (1 + RATE)" in model.prompts[0]


def test_an_empty_summary_is_not_kept():
    call("repo_map", ScriptedModel(lambda prompt: " "), summaries=True)
    assert (
        "Does tax."
        in call("repo_map", ScriptedModel(lambda _: "Does tax."), summaries=True)["text"]
    )


def test_without_the_extra_a_skill_names_it(monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda module: None)
    assert refusal("repo_map").startswith("skill_error: The code pack needs the extra `code`.")


def test_a_worker_loads_the_pack_without_its_libraries_and_routes_nothing_to_it():
    assert "stretto.skills.code.pack" in load_packs()
    script = """
import sys
from stretto.skills.loading import load
skills = load([]).skills.values()
print({one.info.routable for one in skills if ".code.pack." in one.function.__module__})
print(*{"langgraph", "tree_sitter", "rustworkx", "rapidfuzz", "pathspec"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["{False}"]
