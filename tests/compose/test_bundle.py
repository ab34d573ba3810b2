import json

import pytest

from stretto.compose.bundle import Bundle, load
from stretto.compose.check import prepare
from stretto.compose.errors import InvalidWorkflow


@pytest.fixture
def main(write):
    write("steps: [{call: ../main}, {call: main.json}]", "sub/child.yml")
    write('{"steps": {"set": {"z": 1, "a": 2}}}', "sub/main.json")
    return write("steps: {call: sub/child}", "main.yaml")


def test_calls_are_followed_beside_the_calling_file(main):
    bundle = load(main, base=None)
    child = bundle.resolve(bundle.main, "sub/child")
    assert [flow.name for flow in bundle.flows.values()] == ["main", "child", "main"]
    assert bundle.resolve(child, "../main") == bundle.main
    assert bundle.resolve(child, "main.json") not in (bundle.main, None)
    assert bundle.resolve(child, "other") is None


def test_a_bundle_survives_json_in_order(main, tmp_path):
    stored = json.dumps(load(main, base=None).to_data())
    bundle = Bundle.from_data(json.loads(stored))
    assert list(bundle.flows[bundle.resolve("child", "main.json")].steps[0].values) == ["z", "a"]
    assert json.dumps(bundle.to_data()) == stored
    assert str(tmp_path) not in stored


def test_the_same_content_gives_the_same_data(write):
    data = {"name": "same", "steps": [{"sleep": 1}]}
    sources = [data, write(json.dumps(data), "a.json"), write("name: same\nsteps: [sleep: 1]")]
    assert len({json.dumps(load(source, base=None).to_data()) for source in sources}) == 1


def test_a_dict_reads_files_only_when_given_a_folder(main, monkeypatch):
    monkeypatch.chdir(main.parent)
    assert len(load({"steps": {"call": "main"}}, base=main.parent).flows) == 4
    for name in ("main", str(main)):
        with pytest.raises(InvalidWorkflow, match="Cannot find the workflow"):
            load({"steps": {"call": name}}, base=None)


def test_in_among_a_skill_hides_a_file(write, catalog):
    write("not: [a workflow", "ping.yaml")
    write("steps: []", "child.yaml")
    bundle = prepare(write("steps: {plan: planner, among: [ping, child]}"), catalog, base=None)
    assert list(bundle.flows) == ["flow", "child"]


def test_calls_are_checked_against_their_files(problems, write):
    write("inputs: {text: string, n: {default: 1}}\nsteps: {skill: pang}", "child.yaml")
    found = problems("steps:\n- call: child\n  with: {txt: a}\n- call: chlid")
    assert [(p.file.rpartition("/")[2], p.line, p.cause) for p in found] == [
        ("flow.yaml", 2, "The workflow 'child' needs the input 'text'."),
        ("flow.yaml", 3, "The workflow 'child' has no input 'txt'."),
        ("flow.yaml", 4, "Cannot find the workflow 'chlid'."),
        ("child.yaml", 2, "Unknown skill 'pang'."),
    ]


def test_a_workflow_without_inputs_knows_what_its_callers_pass(problems, write):
    write("steps: {set: {x: '${a} ${b}'}}", "child.yaml")
    [problem] = problems("steps: {call: child, with: {a: 1}}")
    assert problem.cause == "Unknown name 'b'."
