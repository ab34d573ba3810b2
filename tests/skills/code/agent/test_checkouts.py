"""The agent in checkouts that are set up in other ways than the plainest."""

import pytest

from stretto.testing import ScriptedModel
from tests.support.fixing import MEND, attempt, edit, everything, shop

pytestmark = pytest.mark.heavy


def dirty(repo):
    repo.git("checkout", "--quiet", "--detach")
    repo.write({"staged.txt": "Staged.", "shop/web.py": "# Half done.\n"}).git("add", "staged.txt")


def with_hooks(repo):
    (hooks := repo.root / ".git" / "hooks").mkdir(exist_ok=True)
    for name in ("post-checkout", "post-index-change", "reference-transaction"):
        (hooks / name).write_text(f"#!/bin/sh\n: > '{repo.root}/ran'\n")
        (hooks / name).chmod(0o755)


def sparse(repo):
    repo.git("sparse-checkout", "set", "tests")


def with_a_submodule(repo):
    other = shop(repo.root.with_name("other"))
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(other.root), "lib")
    repo.commit().git("config", "submodule.recurse", "true")


def with_strict_line_ends(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.git("config", "core.safecrlf", "true")


@pytest.mark.parametrize(
    "prepare", [dirty, with_hooks, sparse, with_a_submodule, with_strict_line_ends]
)
def test_it_commits_its_change_and_alters_nothing_else(fix, repo, prepare):
    prepare(repo)
    before, model = (
        everything(repo),
        ScriptedModel(attempt(MEND, edit("", "x = 1\n", "shop/new.py"))),
    )
    fix(model, test_command=["grep", "-q", "price - price", "shop/prices.py"], branch="mended")

    after = everything(repo)
    assert before.items() <= after.items()
    assert {one.name for one in after.keys() - before if "objects" not in one.parts} == {"mended"}
    changed = repo.git("diff", "--numstat", "HEAD", "mended").splitlines()
    assert changed == ["1\t0\tshop/new.py", "1\t1\tshop/prices.py"]
