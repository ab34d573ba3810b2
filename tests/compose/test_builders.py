from datetime import timedelta

import pytest

from stretto.compose import builders as b
from stretto.compose.bundle import load
from stretto.compose.check import prepare
from stretto.skills.declare import skill


@skill(name="ping")
def named_otherwise():
    """Use to see that it is there."""


def test_builders_make_what_a_file_does(write, catalog):
    path = write("""
        steps:
          - {skill: summarize, with: {document: a}, timeout: 60.0, retries: 0, as: s, undo: []}
          - steps: [set: {a: null}, sleep: 1s]
          - {parallel: [skill: ping, [skill: pong]], concurrency: 2}
          - {each: [1, 2], do: {skill: ping}, item: n, tolerate: 1, errors: bad}
          - {if: false, then: {fail: "no"}, else: []}
          - {match: [{when: a == 1, do: []}], else: {call: flow}}
          - {while: a != null, do: [], max: 3}
          - {plan: planner, among: [ping, pong], replan: "true"}
          - dag: [skill: ping, {skill: pong, needs: ping, when: true, id: last}]
        name: flow
        limits: {usd: 1}
        output: ${s}
        allowed_compositions: [[ping, pong]]
    """)
    ping, minute = b.step(named_otherwise), timedelta(minutes=1)
    built = b.Workflow(
        [
            b.step("summarize", {"document": "a"}, timeout=minute, retries=0, as_="s", undo=[]),
            b.sequence(b.assign({"a": None}), b.sleep("1s")),
            b.parallel(ping, [b.step("pong")], concurrency=2),
            b.each((1, 2), ping, item="n", tolerate=1, errors="bad"),
            b.when(False, b.fail("no"), else_=[]),
            b.match(("a == 1", []), else_=b.call("flow")),
            b.loop("a != null", [], max=3),
            b.plan("planner", [named_otherwise, "pong"], replan="true"),
            b.dag([ping, b.step("pong", needs="ping", when=True, id="last")]),
        ],
        name="flow",
        limits={"usd": 1},
        output="${s}",
        allowed_compositions=[(named_otherwise, "pong")],
    )
    from_python = prepare(built, catalog, base=path.parent).to_data()
    assert from_python["flows"]["flow"] == load(path, base=None).to_data()["flows"]["flow"]


def test_a_plain_function_is_not_a_skill():
    with pytest.raises(TypeError, match="Decorate it with @skill"):
        b.step(len)
