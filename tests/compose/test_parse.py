import pytest

from stretto.compose import nodes
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.parse import parse_steps, parse_workflow


def test_a_skill_step_keeps_its_options():
    [step] = parse_steps(
        {"skill": "a", "id": "x", "as": "b", "timeout": "2m", "retries": 2, "pool": "gpu-1"}
    )
    assert (step.skill, step.id, step.target, step.pool) == ("a", "x", "b", "gpu-1")
    assert (step.timeout, step.retries, step.backoff) == (120, 2, None)


def test_an_empty_fallback_differs_from_none():
    steps = parse_steps([{"sleep": 1, "fallback": []}, {"sleep": 1, "fallback": None}])
    assert [step.fallback for step in steps] == [(), None]


def test_an_if_is_a_table_of_one_case():
    [step] = parse_steps({"if": "a", "then": {"sleep": 1}, "else": [{"fail": "no"}]})
    [case] = step.cases
    assert (case.when.source, case.body[0].where) == ("a", ("then",))
    assert step.otherwise[0].where == ("else", 0)


def test_a_branch_is_a_step_or_a_list():
    [step] = parse_steps({"parallel": [{"skill": "a"}, [{"skill": "b"}, {"skill": "c"}], []]})
    assert [[s.skill for s in branch] for branch in step.branches] == [["a"], ["b", "c"], []]


@pytest.mark.parametrize(("written", "allowed"), [(5, 5), ("2%", 4), ("0.5%", 1), ("100%", 200)])
def test_tolerate_is_a_count_or_a_share(written, allowed):
    [step] = parse_steps({"each": "xs", "do": [], "tolerate": written})
    assert step.tolerate.of(200) == allowed


def test_a_dag_is_ordered_by_needs_and_then_as_written():
    steps = [{"skill": "a", "needs": "b"}, {"id": "b", "sleep": 1}, {"skill": "c"}]
    [dag] = parse_steps({"dag": steps})
    assert [(v.name, v.needs) for v in dag.vertices] == [("a", (1,)), ("b", ()), ("c", ())]
    assert dag.order == (1, 0, 2)


def test_the_top_level_is_parsed():
    flow = parse_workflow(
        {
            "inputs": {"a": "string", "b": "any", "c": {"type": "any", "default": 1}},
            "limits": {"usd": 0.5, "time": "5m", "steps": 1e6},
            "allowed_compositions": [["a", "b"]],
            "steps": [],
        }
    )
    assert [i.schema for i in flow.inputs.values()] == [{"type": "string"}, {}, {"default": 1}]
    assert flow.limits == nodes.Limits(usd=0.5, time=300, steps=1_000_000)
    assert (flow.allowed_compositions, flow.output) == ({("a", "b")}, None)


def test_without_lines_a_problem_gives_its_path():
    with pytest.raises(InvalidWorkflow, match=r"^\[0\]\.with\.a: JSON cannot hold .* set"):
        parse_steps([{"skill": "a", "with": {"a": {1}}}])
