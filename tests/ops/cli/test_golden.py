"""`stretto eval workflow`."""

import pytest

from stretto.ops.evaluation.golden.cases import read_suite
from stretto.ops.evaluation.golden.judge import contrast

FLOW = [
    {"id": "go", "ask": "Go?"},
    {"parallel": [{"skill": "talk", "with": {"text": "", "name": "open"}}, {"skill": "echo"}]},
    {"if": "n < 0", "then": {"skill": "explode"}},
    {"set": {"twice": "${n * 2}", "words": ["one two", "three"]}},
]
GOOD = {"inputs": {"n": 1}, "answers": {"go": True}}


def test_each_kind_of_regression_is_found(served):
    served.write("open", "")
    whole = {"twice": 2.0, "words": ["one two", "three"]}
    right = [
        {"output": whole, "path": ["talk", "echo"], "cost": {"usd": 0.25}},
        {"contains": {"words": ["two"]}},
        {"inputs": {"n": -1}, "error": "skill_error"},
    ]
    wrong = {
        "Its output is": {"output": {"twice": 2}},
        "which lacks": {"contains": {"twice": True}},
        "not [echo, talk]": {"path": ["echo", "talk"]},
        "0.25 usd, more than 0.2": {"cost": {"usd": 0.2}},
        "should fail as quota": {"error": "quota"},
        "It failed: skill_error": {"inputs": {"n": -1}},
        "`answers` has no 'go'": {"answers": {}},
    }

    def evaluate(cases, *options, code):
        suite = {"workflow": served.flow(*FLOW), "cases": [GOOD | case for case in cases]}
        return served("eval", "workflow", served.write("cases.json", suite), *options, code=code)

    assert evaluate(right, code=0).out.endswith("3 cases, 0 failed.\n")
    report = evaluate(wrong.values(), "--json", code=1).json
    assert (report["passed"], report["failed"]) == (0, len(wrong))
    for words, case in zip(wrong, report["cases"], strict=True):
        [problem] = case["problems"]
        assert words in problem


@pytest.mark.parametrize("wrapped", ["Our cases\n{}", "```yaml\n{}\n```"])
def test_a_pasted_file_of_cases_gives_the_clean_one(tmp_path, wrapped):
    path = tmp_path / "cases.yaml"
    text = wrapped.format("workflow: f\ncases:\n  - output: é")
    path.write_text(text, "utf-16", newline="\r\n")
    assert [case.output for case in read_suite(path).cases] == ["é"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("workflow: f\ncases:\n  - ouput: 1", "cases.yaml:3: Unknown key 'ouput'"),
        ("workflow: f\ncases: []", "There are no cases"),
        ("", "a mapping"),
    ],
)
def test_a_bad_file_of_cases_is_refused(stretto, text, message):
    assert message in stretto("eval", "workflow", stretto.write("cases.yaml", text), code=2).err


@pytest.mark.parametrize(
    ("found", "wanted", "shown"),
    [
        ("tea", "milk", "tea, not milk"),
        (1, "1", '1, not "1"'),
        ("tea", "tea\n", r'"tea", not "tea\n"'),
        ("\xe9", "e\u0301", r'"\u00e9", not "e\u0301"'),
        ("x" * 999 + "a", "x" * 999 + "b", f'…{"x" * 40}a", not …{"x" * 40}b"'),
    ],
    ids=range(5),
)
def test_a_wrong_output_never_looks_like_the_right_one(found, wanted, shown):
    assert contrast(found, wanted) == shown
