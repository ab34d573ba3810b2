"""What would run, but may not mean what its author did, is refused until they say."""

import json
from dataclasses import replace

import pytest

import stretto
from stretto import Update
from stretto.compose.bundle import Bundle
from stretto.compose.catalog import Catalog, SkillInfo
from stretto.compose.check import check_plan, prepare, prepare_deployment
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.loader import load_all, pack
from stretto.skills.skill import Skill
from stretto.skills.updates import keys_written
from stretto.testing import run


@pytest.fixture
def catalog(catalog):
    def optional(name, **defaults):
        properties = {key: {"default": value} for key, value in defaults.items()}
        return SkillInfo(name, parameters={"properties": properties, "additionalProperties": False})

    more = [
        optional("charge", currency="USD"),
        optional("notify", error=None, index=0),
        SkillInfo("report", parameters={"properties": {"error": {}}, "required": ["error"]}),
        SkillInfo("rerun", parameters={"properties": {"run": {}}, "required": ["run"]}),
        SkillInfo("locate", updates=True, writes=["currency"]),
    ]
    return replace(catalog, skills=catalog.skills | {one.name: one for one in more})


CHARGE = "{skill: charge}"
EURO = "{set: {currency: EUR}}"


@pytest.mark.parametrize(
    ("flow", "given"),
    [
        (f"inputs: {{currency: string}}\nsteps: {CHARGE}", ()),
        (f"inputs: {{currency: string}}\nother_inputs: true\nsteps: {CHARGE}", None),
        (f"steps: {CHARGE}", ["currency"]),
        (f"steps: [{EURO}, {CHARGE}]", ()),
        (f"steps: [{{if: true, then: {EURO}}}, {CHARGE}]", ()),
        (f"steps: [{{skill: locate}}, {CHARGE}]", ()),
        (f"steps: {{while: true, do: [{CHARGE}, {EURO}]}}", ()),
        (f"steps: {{each: [EUR], item: currency, do: {CHARGE}}}", ()),
        (f"steps: {{skill: ping, as: currency, undo: {CHARGE}}}", ()),
        (f"steps: {EURO}\nfallback: {CHARGE}", ()),
        ("steps: {dag: [{skill: ping, as: currency}, {skill: charge, needs: ping}]}", ()),
        ("steps: {route: pay, router: ping, among: [ping, charge]}", ["currency"]),
        ("steps: {route: pay, router: ping}", ["currency"]),
        ("steps: {plan: charge, among: [ping]}", ["currency"]),
        ("steps: {call: child}", ["currency"]),
    ],
)
def test_a_default_beside_a_value_of_its_name_is_refused(problems, write, flow, given):
    write("inputs: {currency: {default: USD}}\nsteps: []", "child.yaml")
    [problem] = problems(flow, given)
    assert '`with: {currency: "${currency}"}`' in problem.fix
    kept = "${default()}" if "route:" in flow else "USD"
    assert f'`with: {{currency: "{kept}"}}`' in problem.fix


@pytest.mark.parametrize(("intent", "expected"), [("short", 3), ("long", 100)])
def test_a_route_can_leave_each_skill_its_own_default(intent, expected):
    skills = {"short": lambda limit=3: limit, "long": lambda limit=100: limit}
    step = {"route": "x", "router": "static", "intent": intent, "with": {"limit": "${default()}"}}
    step["table"] = {name: name for name in skills}
    assert run({"steps": step}, {"limit": 5000}, skills=skills) == expected


def test_no_other_step_can(problems):
    [problem] = problems("steps: {skill: charge, with: {currency: '${default()}'}}")
    assert "Only a `route`" in problem.cause


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ("{fail: x, fallback: {skill: notify}}", "error"),
        ("{each: [], do: {skill: notify}}", "index"),
    ],
)
def test_so_is_one_beside_a_name_that_a_step_binds(problems, steps, name):
    [problem] = problems(f"steps: {steps}")
    assert f"its default for {name!r}" in problem.cause


TOTAL = "{set: {total: 0}}"
ADD = "{each: [1, 2], do: {set: {total: '${total + item}'}}}"
READ = "{set: {x: '${total}'}}"
FAIL = "{fail: x}"


@pytest.mark.parametrize(
    "flow",
    [
        f"steps: [{TOTAL}, {ADD}, {READ}]",
        f"steps: [{TOTAL}, {ADD[:-1]}, as: all}}, {READ}]",
        f"steps: [{TOTAL}, {{each: [1], do: {{if: item > 0, then: {TOTAL}}}, as: all}}, {READ}]",
        f"steps: [{TOTAL}, {ADD}, {{each: [1], do: {TOTAL}, as: all}}, {READ}]",
        f"steps: [{TOTAL}, {ADD}, {{if: true, then: {TOTAL}, else: {FAIL}, fallback: []}}, {READ}]",
        "inputs: {document: any}\noutput: ${document}\n"
        "steps: {each: [1], do: {skill: summarize, as: document}, as: all}",
        f"steps: [{TOTAL}, {ADD}]\noutput: ${{total}}",
        f"steps: [{TOTAL}, {ADD}]\noutput: ${{state}}",
        f"steps: [{TOTAL}, {ADD}]\nfallback: {READ}",
        f"steps: [{TOTAL}, {{steps: {ADD}, outputs: {{x: '${{total}}'}}}}]",
        f"steps: [{TOTAL}, {{while: total < 5, do: {ADD}}}]",
        f"steps: [{TOTAL}, {{if: true, then: {ADD}, else: {TOTAL}}}, {READ}]",
        f"steps: [{TOTAL}, {ADD}, {{if: true, then: {TOTAL}}}, {READ}]",
        f"steps: [{TOTAL}, {{each: [1], do: [{ADD}, {READ}]}}]",
        f"steps: [{TOTAL}, {{dag: [{{id: a, steps: {ADD}}}, {{id: b, needs: a, steps: {READ}}}]}}]",
        f"steps: [{{each: [1], do: {TOTAL}}}, {READ}]",
        f"steps: [{{each: [1], do: {TOTAL}}}, {{if: has(state.total), then: []}}]",
        f"steps: [{{skill: enrich}}, {{each: [1], do: {TOTAL}}}, {READ}]",
        f"steps: [{EURO}, {{each: [1], do: {{skill: locate}}}}]\noutput: ${{currency}}",
        "inputs: {document: any}\nsteps: [{each: [1], do: {set: {document: a}}}, skill: summarize]",
        "steps: {parallel: [{skill: ping}, {skill: ping}]}\noutput: ${ping}",
        "steps: {dag: [{id: a, skill: ping}, {id: b, skill: ping}]}\noutput: ${ping}",
    ],
)
def test_a_write_that_a_fan_out_drops_cannot_be_read_after_it(problems, flow):
    [problem] = problems(flow)
    assert "reducer" in problem.fix


@pytest.mark.parametrize(
    "flow",
    [
        f"state: {{total: add}}\nsteps: {ADD}",
        "state: {xs: append}\nsteps: {set: {xs: '${state.xs + [1]}'}}",
        "state: {xs: extend}\nsteps: {skill: ping, outputs: {xs: '${xs + [result]}'}}",
    ],
)
def test_a_write_that_its_reducer_would_count_twice_is_refused(problems, flow):
    [problem] = problems(flow)
    assert "only what is to be added" in problem.fix


RUN, ERROR = "inputs: {run: any}\n", "inputs: {error: any}\n"
TELL = "{set: {x: '${error}'}}"
KEEP = "{fail: x, fallback: {set: {error: '${error.message}', kind: '${error.kind}'}}}"
PAGES = "inputs: {page: integer, page-1: string, user: any, user.name: any, '404': any}\n"


@pytest.mark.parametrize(
    ("flow", "key"),
    [
        ("steps: {set: {x: '${page-1}'}}", "page-1"),
        ("steps: {set: {x: [{a: 'See ${size(page-1)}.'}]}}", "page-1"),
        ("steps: {if: \"state.page-1 == 'a'\", then: []}", "page-1"),
        ("steps: []\nconcurrency: {key: '${page-1}'}", "page-1"),
        ("steps: []\noutput: ${user.name}", "user.name"),
        ("steps: []\noutput: ${404}", "404"),
        ("steps: {set: {a: 1, b: 2, a-b: 3}}\noutput: ${a-b}", "a-b"),
        ("steps: [{skill: enrich}, {set: {first-name: a}}]\noutput: ${first-name}", "first-name"),
    ],
)
def test_a_key_that_reads_as_an_expression_is_refused(problems, flow, key):
    [problem] = problems(PAGES + flow)
    assert f"state[{key!r}]" in problem.fix


@pytest.mark.parametrize(
    ("flow", "fix"),
    [
        ("inputs: {index: string}\nsteps: {each: [1], do: {set: {x: '${index}'}}}", "state.index"),
        ("inputs: {index: string}\nsteps: {each: [1], do: {skill: number}}", "state.index"),
        ("steps: {each: [1], do: [{skill: ping, as: item}, {skill: number}]}", "state.item"),
        ("inputs: {state: string}\nsteps: []\noutput: Ship to ${state}", "state.state"),
        (RUN + "steps: []\noutput: ${run.id}", "state.run"),
        ("steps: [{skill: ping, as: run}, {if: run.id > 1, then: []}]", "state.run"),
        (RUN + "steps: {plan: planner, among: [ping], replan: run.id > 1}", "state.run"),
        ("steps: {each: [1], item: run, do: {set: {x: '${run.id}'}}}", "item another name"),
        ("steps: {each: [1], item: state, do: {set: {x: '${state.a}'}}}", "item another name"),
        (ERROR + f"steps: {{fail: x, fallback: {TELL}}}", "state.error"),
        ("steps: {each: [1], item: index, do: {set: {x: '${index}'}}}", "item another name"),
        (ERROR + f"steps: []\nfallback: {TELL}", "state.error"),
        (ERROR + "steps: {fail: x, fallback: {skill: report}}", "state.error"),
        (ERROR + "steps: {skill: ping, retries: 1, retry_if: error.kind == 'a'}", "state.error"),
        (ERROR + "steps: {plan: planner, among: [ping], replan: error != null}", "state.error"),
        (f"steps: {{fail: x, fallback: [{{skill: ping, as: error}}, {TELL}]}}", "state.error"),
        (f"steps: {{each: [1], item: error, do: {{fail: x, fallback: {TELL}}}}}", "item another"),
    ],
)
def test_a_key_that_another_name_hides_is_refused(problems, flow, fix):
    [problem] = problems(flow)
    assert fix in problem.fix


@pytest.mark.parametrize(
    "flow",
    [
        f"steps: [{EURO}, {{skill: charge, with: {{currency: '${{currency}}'}}}}]",
        f"steps: [{EURO}, {{skill: charge, with: {{currency: USD}}}}]",
        f"steps: [{CHARGE}, {EURO}]",
        f"steps: {{parallel: [{EURO}, {CHARGE}]}}",
        f"steps: [{{skill: enrich}}, {CHARGE}]",
        f"steps: {{if: has(state.currency), then: [], else: {CHARGE}}}",
        f"steps: [{EURO}, {{route: pay, router: ping, among: [ping]}}]",
        f"state: {{total: add}}\nsteps: [{{each: [1], do: {{set: {{total: 1}}}}}}, {READ}]",
        f"steps: [{TOTAL}, {{each: [1], do: [{TOTAL}, {READ}], as: all}}, {READ}]",
        "steps: [{skill: ping}, {each: [1], do: {skill: ping}, as: all}]\noutput: ${[ping, all]}",
        f"steps: [{TOTAL}, {ADD}, {{if: true, then: {TOTAL}, else: {FAIL}}}, {READ}]",
        f"steps: [{TOTAL}, {ADD}]",
        "state: {xs: append}\nsteps: {set: {xs: '${xs[size(xs) - 1] + state.xs.size()}'}}",
        f"steps: [{TOTAL}, {ADD}, {TOTAL}, {READ}]",
        f"steps: [{TOTAL}, {{steps: {ADD}, as: total}}, {READ}]",
        f"steps: [{TOTAL}, {ADD}, {{if: true, then: {TOTAL}, else: {TOTAL}}}, {READ}]",
        f"steps: [{TOTAL}, {{while: index < 2, do: {ADD}}}]",
        f"steps: [{TOTAL}, {{parallel: [{ADD}, {READ}]}}]",
        f"steps: [{{each: [1], do: [{TOTAL}, {READ}]}}, {{each: [1], do: [{TOTAL}, {READ}]}}]",
        f"steps: [{{each: [1], do: {TOTAL}}}, {{each: [1], item: total, do: {READ}}}]",
        f"steps: {{each: [1], do: {TOTAL}}}\noutput: ${{state}}",
        "steps: {parallel: [{skill: ping}, {skill: ping}], as: both}\noutput: ${both}",
        "steps: {dag: [{id: a, skill: ping}, {id: b, needs: a, skill: ping}]}\noutput: ${ping}",
        PAGES
        + "steps: []\noutput: ${[page - 1, page-10, state['page-1'], user['name'], 'page-1']}",
        "inputs: {page: integer}\nsteps: []\noutput: ${page-1}",
        "inputs: {item: any}\nsteps: {each: [1], do: {skill: number}}",
        "inputs: {index: any}\nsteps: {each: [1], do: {set: {x: '${[index, state.index]}'}}}",
        RUN + "steps: []\noutput: ${state.run.id}",
        RUN + "steps: []\noutput: ${[run.id, state.run.id]}",
        RUN + "steps: {skill: rerun}",
        ERROR + f"steps: [{TELL}, {{fail: x, fallback: {{set: {{x: '${{state.error}}'}}}}}}]",
        ERROR + f"steps: {{each: [1], item: error, do: {TELL}}}",
        f"steps: [{{set: {{error: null}}}}, {KEEP}, {KEEP}]\noutput: ${{error}}",
    ],
)
def test_what_is_clear_passes(problems, flow):
    assert problems(flow) == []


def test_a_plan_is_held_to_the_same_unless_its_run_is_older_than_the_checks(catalog):
    flow = {"name": "flow", "steps": {"plan": "planner", "among": ["charge"]}}
    bundle = prepare(flow, catalog, base=None)

    def check(stored):
        read = Bundle.from_data(json.loads(json.dumps(stored)))
        place = {"plan": read.flows["flow"].steps[0], "bundle": read, "flow": "flow"}
        return check_plan({"skill": "charge"}, **place, catalog=catalog, known=["currency"])

    with pytest.raises(InvalidWorkflow, match="its default for 'currency'"):
        check(bundle.to_data())
    assert check(bundle.content())[0].skill == "charge"


def test_a_deployed_workflow_is_asked_only_about_inputs_that_it_does_not_declare(catalog):
    flow = {"name": "flow", "steps": [{"set": {"tip": 1}}, {"skill": "charge"}]}
    deployed = prepare_deployment(flow, catalog, base=None)
    with pytest.raises(InvalidWorkflow, match="its default for 'currency'"):
        prepare(deployed, catalog, base=None, given=["currency"])
    # A skill that gains an optional parameter stops no deployed workflow.
    later = SkillInfo("charge", parameters={"properties": {"tip": {"default": 0}}})
    assert prepare(deployed, Catalog({"charge": later}), base=None, given=()).flows


@pytest.mark.parametrize("name", ["run", "error"])
def test_a_hidden_input_stops_no_workflow_that_is_older_than_the_checks(catalog, name):
    flow = {"name": "flow", "steps": {"fail": "x", "fallback": {"fail": f"${{{name}}}"}}}
    deployed = prepare_deployment(flow, catalog, base=None)
    with pytest.raises(InvalidWorkflow, match=f"state.{name}"):
        prepare(deployed, catalog, base=None, given=[name])
    assert prepare(replace(deployed, strict=()), catalog, base=None, given=[name]).flows


@pytest.mark.parametrize("remote", [False, True])
def test_an_osop_node_must_list_an_input_that_its_skill_could_take(catalog, remote):
    def check(**node):
        flow = {"osop_version": "1.0", "id": "pay", "name": "Pay", "edges": []}
        flow |= {"inputs": {"currency": {"type": "string"}}}
        flow |= {"nodes": [{"id": "charge", "type": "system", "name": "Charge", **node}]}
        source = pack(load_all(flow, None, catalog))[0] if remote else flow
        return prepare(source, catalog, base=None)

    with pytest.raises(InvalidWorkflow, match="the node's `inputs`"):
        check()
    assert check(inputs=[{"name": "currency"}]).flows


def test_the_keys_of_an_update_are_read_from_a_skills_code():
    def locate(key) -> Update:
        return Update({"a-b": 1, key: 2}, c=3) if key else stretto.Update(d=4, **key)

    assert Skill(locate, {}).info.writes == ["a-b", "c", "d"]
    assert keys_written(len) == []
