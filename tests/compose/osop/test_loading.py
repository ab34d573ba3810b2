"""What is read, warned of and refused."""

import json
import re
import tomllib

import pytest

from stretto import InvalidWorkflow, testing
from stretto.compose.check import prepare
from stretto.compose.draw import draw
from stretto.skills.settings import SkillSettings
from tests.compose.osop.files import edge, node, osop
from tests.support.catalog import built_ins
from tests.support.cluster import ROOT

CLEAN = """\
osop_version: "2.0"
id: greet
name: Greet
nodes:
  - id: hello
    type: cli
    command: echo hi
  - {id: review, type: human}
edges:
  - from: hello
    to: review
"""


@pytest.fixture
def read(tmp_path):
    def bundle(content, name="flow.osop"):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / name).write_bytes(data)
        return prepare(tmp_path / name, built_ins(), base=None)

    return bundle


@pytest.mark.parametrize(
    "title",
    [
        "A Greeting Pipeline\n",
        "\nA Greeting Pipeline\n\n# A comment\n",
        "greet.osop.yaml\n---\n",
        "[OSOP] Greeting: it's a demo: really\nCopy\n",
        "**Greeting**\n",
    ],
)
def test_a_title_line_is_passed_over_with_a_warning(read, title):
    bundle = read(title + CLEAN)
    assert bundle.to_data() == read(CLEAN).to_data()
    [warning] = bundle.warnings
    assert "title" in warning.cause
    assert warning.line == 1 + title.startswith("\n")


def test_a_title_does_not_hide_a_broken_first_key(read):
    with pytest.raises(InvalidWorkflow, match=":1: This is not valid YAML"):
        read("description: 'open\n" + CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["flow.yaml", "flow.txt", "flow.osop.yml"])
def test_the_format_is_known_by_content_however_it_is_saved(read, name, encoding):
    saved = CLEAN.replace("\n", "\r\n").encode(encoding)
    assert read(saved, name).to_data() == read(CLEAN).to_data()


def test_one_node_needs_no_edges_id_or_version(read):
    bundle = read(json.dumps({"nodes": [node("a", "human")]}), "lone.osop.json")
    assert (bundle.main, len(bundle.warnings)) == ("lone", 1)


def test_what_is_ignored_is_named_once_and_commentary_is_not(read):
    extra = "    explain: why\n    x-note: 1\n    idempotency: {key: a}\n"
    text = CLEAN.replace("    type: cli\n", "    type: cli\n" + extra) + "triggers: [manual]\n"
    found = [(one.line, one.cause) for one in read(text).warnings]
    assert found == [(9, "`idempotency` is ignored."), (15, "`triggers` is ignored.")]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ('"2.0"', '"3.0"', 1, "version '3.0' is not supported"),
        ("id: review", "id: hello", 8, "'hello' is already taken, on line 5"),
        ("to: review", "to: reveiw", 11, "no node 'reveiw'. Did you mean 'review'"),
        ("to: review", "to: review\n    mode: paralel", 12, "Did you mean 'parallel'"),
        ("to: review", "to: review\n    when: a\n    condition: b", 13, "they differ"),
        ("to: review", "to: review\n    join_mode: wait_n", 12, "needs a `join_count`"),
        ("to: review", "to: review\n    mode: switch", 10, "needs `when`"),
        ("to: review", "to: review\n    when: a ==", 12, "Cannot read `a ==`"),
        ("    to: review\n", "", 10, "has no `to`"),
        ("echo hi", "echo hi\n    timeout_sec: -5", 8, "`timeout_sec` takes seconds"),
        ("echo hi", "echo hi\n    retry: {max_attempts: x}", 8, "takes a whole number"),
        ("id: review, ", "", 8, "has no `id`"),
    ],
)
def test_what_is_broken_is_refused_with_its_line(read, old, new, line, cause):
    with pytest.raises(InvalidWorkflow) as caught:
        read(CLEAN.replace(old, new))
    assert caught.value.problems[0].line == line
    assert cause in str(caught.value.problems[0])


def test_a_node_that_nothing_runs_passes_the_check_but_starts_no_run(read):
    flow = osop([node("ask-me", "human"), node("ship-it", "infra")], edge("ask-me>ship-it"))
    bundle = read(json.dumps(flow))
    [gap] = bundle.gaps
    assert "'ship-it'" in gap.cause
    assert "a skill named 'ship_it'" in gap.fix
    assert "ship-it" in draw(bundle)
    with pytest.raises(InvalidWorkflow, match="Nothing runs the infra node"):
        testing.run(flow)


@pytest.mark.parametrize(
    ("policy", "retries", "delays"),
    [
        ({"retry_policy": {"max_retries": 2, "backoff_sec": 5}}, 2, (5,)),
        ({"retry_policy": {"max_retries": 3, "strategy": "exponential_backoff"}}, 3, (1, 2, 4)),
        (
            {"retry": {"max_attempts": 3, "backoff": {"type": "linear", "initial_delay": "2s"}}},
            2,
            (2, 4),
        ),
        ({}, 3, (1, 3, 5)),
        ({"retry": {"max_attempts": 1}}, 0, None),
    ],
)
def test_both_spellings_of_retries_and_the_workflows_own(read, policy, retries, delays):
    backoff = {"type": "exponential", "multiplier": 3, "max_delay": 5}
    own = node("a", "cli", command="true", timeout="2m", timeout_sec=90, **policy)
    flow = osop([own], retry={"max_attempts": 4, "backoff": backoff}, timeout_sec=600)
    main = read(json.dumps(flow)).flows["test"]
    [step] = (one for one in main.nodes() if one.id == "a")
    assert (step.retries, step.backoff, step.timeout) == (retries, delays, 90)
    assert main.limits.time == 600


def test_the_manuals_example_and_settings_are_valid(read):
    page = (ROOT / "docs/how-to/run-an-osop-file.md").read_text()
    [flow], [settings] = (
        re.findall(rf"```{one}\n(.*?)```", page, re.S) for one in ("yaml", "toml")
    )
    bundle = read(flow)
    assert (len(bundle.gaps), bundle.warnings) == (1, [])
    assert len(SkillSettings.model_validate(tomllib.loads(settings)).osop.models) == 2


def test_a_title_above_json_is_passed_over_too(read):
    assert read("Greeting\n" + json.dumps(osop([node("a", "human")]), indent=1)).main == "test"


@pytest.mark.parametrize(
    "odd",
    [
        {"handoff": "text", "security": ["x"]},
        {"retry": 3, "timeout": "1h30m"},
        {"retry_policy": {"max_retries": 1, "strategy": "none"}, "timeout": "PT5M"},
        {"runtime": {"model": {"name": "x"}}},
    ],
)
def test_a_field_of_an_odd_shape_is_read_or_warned_of(read, odd):
    assert read(json.dumps(osop([node("a", "agent", **odd)]))).main == "test"
