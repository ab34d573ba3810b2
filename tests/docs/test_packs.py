"""The pages on models and the built-in skills: their workflows run, and no skill is left out."""

import pytest

from tests.docs.pages import text
from tests.docs.test_examples import run_python
from tests.support.catalog import built_ins

PLAN = {"steps": [{"skill": "summarize_doc", "with": {"document": "${question}"}}]}
IMPORTS = "from stretto.testing import ScriptedModel, run\n"


def test_every_skill_for_users_is_in_a_reference():
    pages = text("docs/reference/built-in-skills.md") + text("docs/code/reference/skills.md")
    skills = built_ins().skills.values()
    names = [one.name for one in skills if not one.description.startswith("Internal.")]
    assert names and not [name for name in names if f"\n### {name}\n" not in pages]


@pytest.mark.heavy
def test_the_model_plans_again_until_the_pages_check_is_met(tmp_path):
    model = f"ScriptedModel({PLAN}, 'It is so.', {PLAN}, 'See https://example.com')"
    use = f"print(run(research, {{'question': 'Is it so?'}}, model={model}))"
    printed = run_python("docs/how-to/let-a-model-plan.md", tmp_path, IMPORTS + use)
    assert printed == b"See https://example.com\n"


@pytest.mark.heavy
def test_a_loop_of_ones_own_shows_the_model_what_its_tool_gave(tmp_path):
    use = """
model = ScriptedModel(ToolCall("stock", {"product": "tea"}), lambda prompt: prompt[-2:])
print(run({"steps": {"skill": "own_clerk"}}, {"question": "Any tea?"}, model=model))
"""
    assert run_python("docs/how-to/give-a-model-tools.md", tmp_path, use) == b"12\n"


@pytest.mark.heavy
def test_the_model_is_shown_the_passage_that_answers(tmp_path):
    (tmp_path / "handbook").mkdir()
    (tmp_path / "handbook/leave.md").write_text("Holidays are 25 days a year.")
    use = "print(run(ask_the_handbook, {'query': 'How many holidays?'}, model=ScriptedModel(str)))"
    page = "docs/how-to/answer-from-documents.md"
    assert b"25 days" in run_python(page, tmp_path, IMPORTS + use, STRETTO_DOCUMENTS="handbook")
