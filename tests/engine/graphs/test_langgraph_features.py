"""What ordinary LangGraph programs do, each on the engine in this process."""

import runpy
from dataclasses import dataclass
from typing import TypedDict

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send, interrupt

import stretto
from stretto.engine.graphs import bridge
from tests.engine.graphs.engine import Log, a, asking, b, failing_once, row, side_by_side


@pytest.mark.parametrize("nested", [False, True])
def test_an_answer_does_not_reach_the_next_interrupt_after_a_failure(engine, nested):
    fail = failing_once()

    def twice(state):
        first = interrupt("first")
        fail()
        return {"log": [first, interrupt("second")]}

    builder = side_by_side(sub=row(twice).compile()) if nested else row(twice)
    run = engine.start(builder, retries=1)
    assert engine.finish(run) == run.result(0)["log"] == ["first", "second"]


@pytest.mark.parametrize("stop", [{"interrupt_before": ["b"]}, {"interrupt_after": ["a"]}], ids=str)
@pytest.mark.parametrize("trouble", ["an interrupt", "a failure", "a lost end"])
def test_a_subgraphs_breakpoint_holds_whatever_else_happens(engine, monkeypatch, stop, trouble):
    others = {"an interrupt": asking, "a failure": failing_once(), "a lost end": lambda _: {}}
    if trouble == "a lost end":
        fail, outcome = failing_once(), bridge._Visit.outcome
        monkeypatch.setattr(bridge._Visit, "outcome", lambda visit: fail() or outcome(visit))
    run = engine.start(
        side_by_side(sub=row(a, b).compile(**stop), other=others[trouble]), retries=1
    )
    assert engine.finish(run) == ["Go on with b?", *["only"] * (trouble == "an interrupt")]
    assert run.result(0)["log"][-2:] == ["a", "b"]


def test_a_retry_keeps_the_answers_that_were_given(engine):
    run = engine.start(side_by_side(one=asking, two=lambda _: {"log": [interrupt("other")]}))
    engine.worker.work()
    run.answer("kept", "one")
    run.cancel()
    run.retry()
    assert [run.answer("again", "one"), run.answer("early", "two")] == [False, True]
    assert (engine.finish(run), run.result(0)["log"]) == ([], ["kept", "early"])


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("state", [None, {"log": ["x"]}])
def test_a_fork_before_an_interrupt_asks_once(engine, nested, state):
    inner = row(a, asking)
    run = engine.start(side_by_side(sub=inner.compile()) if nested else inner)
    engine.finish(run)
    [point] = [one for one in run.checkpoints("0") if one.next == ("asking",)]
    fork = run.fork("0", state, checkpoint=point.id)
    assert engine.finish(fork) == ["only"]
    assert fork.result(0)["log"] == ["a", *["x"] * bool(state), "only"]


@pytest.mark.parametrize("goto", [["b"], [Send("b", {}), Send("b", {})]], ids=["goto", "Send"])
def test_a_fork_with_a_new_state_keeps_the_nodes_that_were_next(engine, goto):
    run = engine.start(side_by_side(first=lambda _: Command(goto=goto)).add_node(b))
    engine.finish(run)
    [point] = [one for one in run.checkpoints("0") if "b" in one.next]
    engine.finish(fork := run.fork("0", {"log": ["x"]}, checkpoint=point.id))
    assert fork.result(0)["log"] == ["x", *["b"] * len(goto)]


class Notebook(TypedDict):
    log: list
    logs: str


@pytest.mark.parametrize("options", [{}, {"keys": ["log"]}], ids=["known", "not yet made"])
def test_a_fork_with_a_misspelt_key_is_refused_at_once(engine, options):
    engine.finish(run := engine.start(row(a, b), **options))
    with pytest.raises(stretto.InvalidInput, match=r"(?s)no key 'lgo'.*Did you mean 'log'"):
        run.fork("0", {"lgo": ["x"]}, checkpoint=run.checkpoints("0")[1].id)
    assert engine.worker.ledger.runs.totals() == {"succeeded": 1}


def test_a_key_that_only_a_worker_can_judge_fails_the_fork(engine):
    engine.finish(run := engine.start(row(a, b), keys=["log"]))
    engine.finish(fork := run.fork("0", {"xyz": 1}, checkpoint=run.checkpoints("0")[1].id))
    assert "has no key 'xyz'" in fork.info().error["message"]


def test_a_fork_may_set_just_the_keys_of_the_checkpoints_own_graph(engine):
    inner = StateGraph(Notebook).add_node("say", lambda state: {"log": [state.get("logs", "")]})
    outer = row(a).add_node("sub", inner.set_entry_point("say").compile()).add_edge("a", "sub")
    engine.finish(run := engine.start(outer))
    points = {one.next: one.id for one in run.checkpoints("0")}
    for node, key in (("sub", "logs"), ("say", "unlike_any")):
        with pytest.raises(stretto.InvalidInput, match=f"no key '{key}'"):
            run.fork("0", {key: "x"}, checkpoint=points[node,])
    # Nothing has written this one.
    engine.finish(fork := run.fork("0", {"logs": "x"}, checkpoint=points["say",]))
    assert fork.result(0)["log"] == ["a", "x"]


def test_a_conversation_is_never_served_from_the_cache(engine):
    runs = [engine.start(row(a), step={"thread": name}, cache="1h") for name in "xxy"]
    engine.worker.work()
    assert [run.result(0)["log"] for run in runs] == [["a"], ["a", "a"], ["a"]]


def test_a_cached_result_does_not_outlive_an_edit_of_a_node(engine, tmp_path):
    results = []
    for word in ("old", "edited"):
        (file := tmp_path / "nodes.py").write_text(f"def say(state): return {{'log': ['{word}']}}")
        run = engine.start(row(runpy.run_path(str(file))["say"]), cache="1h")
        engine.worker.work()
        results += run.result(0)["log"]
    assert results == ["old", "edited"]


def test_an_async_tool_makes_its_graph_async(engine):
    @tool
    async def echo(text: str) -> str:
        """Say it again."""
        return text

    request = AIMessage("", tool_calls=[{"name": "echo", "args": {"text": "hi"}, "id": "1"}])
    builder = StateGraph(MessagesState).add_node(ToolNode([echo])).add_edge(START, "tools")
    run = engine.start(builder, {"messages": [request]})
    engine.finish(run)
    assert run.result(0)["messages"][-1]["content"] == "hi"


@dataclass
class Choice:
    model: str = "small"


@pytest.mark.parametrize(("given", "model"), [({}, "small"), ({"model": "large"}, "large")])
def test_the_runtime_context_is_filled_from_the_arguments(engine, given, model):
    def read(state, runtime):
        return {"log": [interrupt("?") and runtime.context.model]}

    run = engine.start(row(read, context_schema=Choice), step={"with": given})
    engine.finish(run)
    assert run.result(0) == {"log": [model]}


@pytest.mark.parametrize(
    ("builder", "message"),
    [(3, "give a StateGraph"), (StateGraph(Log).add_node(a), "must have an entrypoint")],
)
def test_a_bad_graph_is_refused_where_it_is_registered(builder, message):
    with pytest.raises(stretto.InvalidSkill, match=f"{__file__}.*{message}"):
        stretto.graph("bad", builder)


def test_testing_run_gives_up_on_a_node_that_never_takes_its_answer():
    def insist(state):
        while interrupt("A number?") == "no":
            pass

    stretto.graph("insisting", row(insist))
    with pytest.raises(TimeoutError, match="keeps asking 'A number"):
        stretto.testing.run({"steps": {"graph": "insisting"}}, answers={"insist": "no"})
