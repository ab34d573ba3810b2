"""A file on which the parser gives up is never taken for one that has passed a check."""

import pytest

from stretto.skills.code.analysis.diagnostics.syntax import check_files, check_syntax
from stretto.skills.code.analysis.rules.file import load_rules
from stretto.skills.code.analysis.rules.patches import broken_since, newly_broken
from stretto.skills.code.errors import BadRequest
from stretto.skills.code.index.index import Index
from stretto.skills.code.memory.conventions.layout import layout_votes
from stretto.skills.code.syntax import parsing
from stretto.testing import ScriptedModel
from tests.support.fixing import MEND, RULES, attempt, edit

COSTLY = f"text = '{'a' * 70_000}'\n"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    """The parser gives up at once on any large text."""
    monkeypatch.setattr(parsing, "_ALLOWANCE", 0)
    monkeypatch.setattr(parsing, "_READINGS", 0)


def test_its_syntax_does_not_pass_in_a_patch_and_is_noted_as_unchecked_on_disk(tmp_path):
    (fault,) = check_syntax("a.js", COSTLY.encode())
    assert fault.severity == "error" and "cannot be checked" in fault.message
    (tmp_path / "a.js").write_text(COSTLY)
    result = check_files(tmp_path, ["a.js"])
    assert not (result.checked or result.diagnostics) and "a.js was not checked" in result.notes[0]


def test_no_patch_takes_a_file_out_of_the_rules_but_one_that_is_out_may_change(repo):
    repo.write({"architecture.toml": RULES, "old.py": COSTLY, "mended.py": COSTLY}).commit()
    repo.write({"mended.py": "x = 1\n"})
    rules = load_rules(repo.root)
    with Index(repo.root).read(max_age=0) as reader:
        with pytest.raises(BadRequest, match=r"prices\.py cannot be checked against the rules"):
            newly_broken(reader, rules, {"shop/prices.py": COSTLY.encode()})
        assert newly_broken(reader, rules, {"old.py": COSTLY.encode() * 2}) == []
        assert broken_since(reader, rules, "HEAD") == []


def test_its_layout_still_counts_as_a_convention():
    assert [*layout_votes("a.py", COSTLY, "python")] == [("line ends", "")]


@pytest.mark.heavy
def test_only_a_person_can_approve_it(fix):
    model = ScriptedModel(attempt(MEND, edit("", COSTLY, "shop/text.py")))
    result = fix(model, plans=1)
    assert result["status"] == "aborted" and "not scanned: shop/text.py" in result["reason"]


@pytest.mark.heavy
def test_a_rename_says_that_it_has_not_looked_there(repo, in_workspace):
    repo.write({"shop/old.py": f"from shop.web import render\n{COSTLY}"}).commit()

    @in_workspace
    def _(use):
        report = use("rename_symbol", symbol="render", new_name="show")
        assert "shop/web.py" in report["written"] and report["left"] == ["shop/old.py:1"]
