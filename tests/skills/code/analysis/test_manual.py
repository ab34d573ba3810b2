"""The files of rules that the manual shows do work."""

from stretto.skills.code.analysis.rules.file import parse_rules
from stretto.skills.code.analysis.scanner.scan import RuleSelection
from tests.docs.pages import blocks


def test_the_architecture_rules_mean_what_is_said():
    rules = parse_rules(*blocks("docs/code/how-to/enforce-an-architecture.md", "toml"))
    (breach,) = rules.between("shop/web/views.py", "shop/db/rows.py")
    assert (breach.rule, breach.mode) == ("thin-views", "propose")
    assert not any(rules.between("shop/web/health.py", "shop/db/rows.py"))


def test_the_scanner_rules_pass_their_examples(tmp_path):
    [rules] = blocks("docs/code/how-to/write-a-scanner-rule.md", "yaml")
    (file := tmp_path / "rules.yaml").write_text(rules)
    assert {"no-print", "token-in-log"} <= RuleSelection([file]).rule_infos.keys()
