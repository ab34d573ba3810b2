"""Named threads, the store and the stream, as a chat product uses them."""

import random
from contextlib import suppress
from typing import Annotated, TypedDict

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.channels import DeltaChannel
from langgraph.config import get_store, get_stream_writer
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Send, interrupt

import stretto
from stretto import InvalidInput, RunFailed
from stretto.engine.calls import notices
from tests.engine.graphs.engine import Log, row, side_by_side
from tests.support.api import ADMIN_KEY, serving


def turn(engine, builder, inputs, thread="chat", **step):
    run = engine.start(builder, inputs, {"thread": thread, **step})
    engine.worker.work()
    return run


def prose(size):
    """Words that do not compress better than a person's."""
    return " ".join(random.randbytes(3).hex() for _ in range(size // 7))


def chatting():
    """Its transcript also passes through a `Send` and a subgraph."""

    def reply(state):
        return {"messages": [AIMessage(prose(600))]}

    inner = StateGraph(MessagesState).add_node(reply).set_entry_point("reply").compile()
    builder = StateGraph(MessagesState).add_node("inner", inner)
    return builder.add_conditional_edges(START, lambda state: Send("inner", state))


def size_after(engine, builder, turns):
    for _ in range(turns):
        turn(engine, builder, {"messages": [{"role": "user", "content": prose(245)}]})
    redis = engine.worker.ledger._connection.redis
    return sum(redis.memory_usage(key, 0) for key in redis.scan_iter("stretto:thread:named:*"))


def test_a_transcript_takes_linear_room(engine):
    builder = chatting()
    first, second, third = (size_after(engine, builder, 6) for _ in range(3))
    assert third - second < 1.3 * (second - first)
    messages = engine.client.thread("chat").state()["messages"]
    assert [one["type"] for one in messages] == ["human", "ai"] * 18
    for checkpoint in engine.client.checkpoints(thread="chat")[2::7]:
        shown = checkpoint.state.get("messages", [])
        assert shown == messages[: len(shown)]


@pytest.mark.heavy
def test_two_hundred_turns_of_169_kb_take_under_2_mb(engine):
    def reply(state):
        return {"messages": [AIMessage(prose(600))]}

    builder = StateGraph(MessagesState).add_node(reply).set_entry_point("reply")
    assert size_after(engine, builder, 200) < 2_000_000


def test_a_list_that_is_cut_or_edited_comes_back_as_it_was_at_each_checkpoint(engine):
    class Items(TypedDict):
        items: list

    builder, lists, items = (
        StateGraph(Items).add_node("n", lambda _: {}).set_entry_point("n"),
        [],
        [],
    )
    for seed in range(12):
        chance = random.Random(seed)
        items = [
            *items[chance.choice([0, 0, 1]) : chance.choice([None, -2])],
            *chance.choices("abc", k=4),
        ]
        lists.append(items)
        assert turn(engine, builder, {"items": items}).result(0) == {"items": items}
    saved = [
        one.state["items"]
        for one in engine.client.checkpoints(thread="chat")
        if not one.next and "items" in one.state
    ]
    assert [one for one in lists if one not in saved] == []


class Delta(TypedDict, total=False):
    log: Annotated[list, DeltaChannel(lambda log, writes: [*log, *(x for w in writes for x in w)])]


@pytest.mark.parametrize("state", [Log, Delta])
@pytest.mark.parametrize("first", [[], ["one"]], ids=["as its first step", "later"])
def test_a_step_that_fails_or_is_cancelled_leaves_its_thread_as_it_found_it(engine, state, first):
    mended = []

    def call(values):
        return {"log": ["call"]}

    def tool(values):
        if values["log"][-2] == "bad" and not mended:
            raise ConnectionError
        return {"log": [interrupt("Go on?") if values["log"][-2] == "ask" else "result"]}

    builder = StateGraph(state).add_sequence([call, tool]).set_entry_point("call")
    found = [
        part for text in first for part in turn(engine, builder, {"log": [text]}).result(0)["log"]
    ]
    failed, cancelled = (turn(engine, builder, {"log": [text]}) for text in ("bad", "ask"))
    assert cancelled.cancel() and failed.status() == "failed"
    assert engine.client.thread("chat").state().get("log", []) == found
    expected = {"log": [*found, "two", "call", "result"]}
    assert turn(engine, builder, {"log": ["two"]}).result(0) == expected

    mended.append(failed.retry())
    engine.worker.work()
    assert failed.result(0) == {"log": [*found, "bad", "call", "result"]}
    assert engine.client.thread("chat").state() == expected


def test_a_new_message_can_replace_one_that_waits_for_approval(engine):
    def reply(state):
        return {"log": [interrupt("Sure?") if state["log"][-1] == "risky" else "done"]}

    turn(engine, row(reply), {"log": ["first"]})
    flow = {"concurrency": {"full": "replace"}, "steps": {"graph": "g", "thread": "chat"}}
    runs = []
    for text in ("risky", "never mind"):
        runs.append(engine.client.submit(flow, {"log": [text]}))
        engine.worker.work()
    assert runs[0].status() == "cancelled"
    assert runs[1].result(0) == {"log": ["first", "done", "never mind", "done"]}


@pytest.mark.parametrize("state", [Log, Delta])
def test_an_update_goes_through_the_reducers_and_runs_no_node(engine, state):
    builder = StateGraph(state).add_node("n", lambda _: {"log": ["node"]}).set_entry_point("n")
    turn(engine, builder, {"log": ["one"]})
    assert turn(engine, builder, {}, update={"log": ["note"]}).result(0)["log"][-2:] == [
        "node",
        "note",
    ]
    assert turn(engine, builder, {"log": ["two"]}).result(0)["log"] == [
        "one",
        "node",
        "note",
        "two",
        "node",
    ]
    with pytest.raises(RunFailed, match="keys: log"):
        turn(engine, builder, {}, update={"lgo": []}).result(0)


def test_threads_are_listed_and_deleted_by_tenant(engine):
    for name in ("a*", "a/b", 'a"]', "ab", 7):
        turn(engine, row(_keep), {"log": [name]}, name)
    client = engine.client
    assert [one.name for one in client.threads()] == ["7", 'a"]', "a*", "a/b", "ab"]
    assert [one.state() for one in client.threads("a*")] == [{"log": ["a*"]}]
    assert not client.threads(tenant="other") and not client.thread("ab", "other").delete()
    assert client.thread("ab").delete() and client.thread("ab").state() == {}

    turn(engine, row(_ask), {}, "busy")
    with pytest.raises(InvalidInput, match="A step is on"):
        client.thread("busy").delete()


def _keep(state):
    return {}


def _ask(state):
    interrupt("Well?")


@pytest.mark.parametrize("seeded", [False, True])
def test_a_graph_has_one_durable_store_for_each_tenant(engine, seeded):
    def remember(state):
        store, [word] = get_store(), state["log"]
        store.put(("user", "ada"), word, {"word": word, "long": len(word) > 3})
        if word == "last":
            store.delete(("user", "ada"), "one")
            store.delete(("seeds",), "seed")
        found = [one.key for one in store.search(("user",), filter={"long": False})]
        return {"log": [found, bool(store.get(("seeds",), "seed"))]}

    def fresh():
        """As in another process."""
        store = InMemoryStore() if seeded else None
        if store:
            store.put(("seeds",), "seed", {"a": 1})
        return row(remember).compile(store=store)

    seen = [
        turn(engine, fresh(), {"log": [word]}, word).result(0)["log"][1:]
        for word in ("one", "two", "last")
    ]
    assert seen == [[["one"], seeded], [["one", "two"], seeded], [["two"], False]]
    other = engine.client.submit({"steps": {"graph": "g"}}, {"log": ["own"]}, tenant="other")
    engine.worker.work()
    assert other.result(0)["log"][1] == ["own"]


# LangGraph calls it, and Python 3.14 warns.
@pytest.mark.filterwarnings("ignore:.asyncio.iscoroutinefunction. is deprecated")
def test_its_own_stores_index_is_kept(engine):
    def embed(texts):
        return [[text.count("cat"), text.count("dog")] for text in texts]

    def recall(state):
        get_store().put(("pets",), state["log"][0], {"text": state["log"][0]})
        return {"log": [get_store().search(("pets",), query="dog")[0].key]}

    for word in ("a cat", "a dog", "two cats"):
        store = InMemoryStore(index={"dims": 2, "embed": embed})
        run = turn(engine, row(recall).compile(store=store), {"log": [word]}, word)
    assert run.result(0)["log"][-1] == "a dog"


@pytest.mark.parametrize("asynchronous", [False, True])
def test_an_entrypoint_runs_and_repeats_no_task(engine, asynchronous):
    made = []

    @task
    def double(number):
        made.append(number)
        return 2 * number

    def plain(number):
        return [double(number).result(), interrupt("And?")]

    async def awaiting(number):
        return [number * 2, made.append(number) or interrupt("And?")]

    run = engine.start(entrypoint()(awaiting if asynchronous else plain), {"number": 4})
    assert engine.finish(run) == ["And?"]
    assert run.result(0) == [8, "And?"] and made == [4] * (1 + asynchronous)


def events(run, type):
    return [event.data for event in run.events() if event.type == type]


def test_tokens_name_their_node_and_message(engine):
    def speaking(text):
        return lambda _: {"log": [GenericFakeChatModel(messages=iter([text])).invoke("").id]}

    def own(_):
        stretto.context().token("mine")

    texts = {"left": "a b c d", "right": "w x y z"}
    run = turn(engine, side_by_side(own=own, **{k: speaking(v) for k, v in texts.items()}), {})
    tokens = events(run, "token")
    for (node, text), id in zip(texts.items(), run.result(0)["log"], strict=True):
        assert (
            "".join(
                one["text"] for one in tokens if (one["node"], one.get("message")) == (node, id)
            )
            == text
        )
    assert {"text": "mine", "node": "own"} in tokens


def test_tool_calls_their_results_and_custom_data_are_events_once(engine):
    def model(state):
        get_stream_writer()({"thinking": True})
        call = {"id": f"c{len(state['messages'])}", "name": "look", "args": {"for": "x"}}
        return {
            "messages": [*state["messages"], AIMessage("", tool_calls=[call], id=f"m{call['id']}")]
        }

    def tools(state):
        id = state["messages"][-1].tool_calls[0]["id"]
        return {"messages": [ToolMessage("found", tool_call_id=id, name="look")]}

    builder = StateGraph(MessagesState).add_sequence([model, tools]).set_entry_point("model")
    *_, run = (
        turn(engine, builder, {"messages": [{"role": "user", "content": "?"}]}) for _ in range(2)
    )
    about = {"id": "c4", "name": "look"}
    assert events(run, "tool_call") == [
        about | {"node": "model", "args": {"for": "x"}, "message": "mc4"}
    ]
    assert events(run, "tool_result") == [
        about | {"node": "tools", "content": "found", "failed": False}
    ]
    assert events(run, "custom") == [{"data": {"thinking": True}}]


def test_a_long_reply_is_joined_and_never_cut_silently(engine, monkeypatch):
    pieces = [*map(str, range(50_000)), "x" * 10_000, "end"]

    def talk(_):
        for piece in pieces:
            stretto.context().token(piece)

    monkeypatch.setattr(notices, "_DOUBLING", 10)
    tokens = events(turn(engine, row(talk), {}), "token")
    assert "".join(one["text"] for one in tokens) == "".join(pieces) and len(tokens) < 300
    monkeypatch.setattr(notices, "MOST_PER_RUN", 20)
    assert events(turn(engine, row(talk), {}), "progress")[-1]["cut"]


@pytest.mark.heavy
@pytest.mark.parametrize("graph", ["row", "async_row"])
def test_a_thread_is_read_updated_and_deleted_over_http(cluster, graph):
    name = f"{graph}/a b.."
    cluster.run({"graph": graph, "thread": name, "with": {"log": []}}, tenant="acme")
    with (
        serving(cluster) as api,
        stretto.Client(api.url, api_key=ADMIN_KEY, tenant="acme") as client,
    ):
        [thread] = client.threads(f"{graph}/")
        assert (
            thread.update({"log": ["${e}"]}, timeout=60)
            == thread.state()
            == {"log": [*"abcd", "${e}"]}
        )
        assert thread.delete() and not client.threads(f"{graph}/")


@pytest.mark.parametrize("kind", ["bad_output", "quota"])
def test_a_step_that_fails_after_its_last_node_leaves_its_thread_too(engine, kind):
    def reply(state):
        if state["log"][-1] == "quota":
            with suppress(Exception):
                stretto.context().charge(tokens=100)
        return {"log": [float("nan") if state["log"][-1] == "bad_output" else "fine"]}

    turn(engine, row(reply), {"log": ["one"]})
    flow = {"steps": {"graph": "g", "thread": "chat"}, "limits": {"tokens": 10}}
    failed = engine.client.submit(flow, {"log": [kind]})
    after = turn(engine, row(reply), {"log": ["two"]})
    assert failed.info().error["kind"] == kind
    assert after.result(0) == {"log": ["one", "fine", "two", "fine"]}


def test_a_default_item_that_one_tenant_changes_is_unchanged_for_another(engine):
    def remember(state):
        profile = get_store().get(("users",), "profile").value
        profile["facts"] += state["log"]
        get_store().put(("users",), "profile", profile)
        return {"log": [profile["facts"]]}

    (store := InMemoryStore()).put(("users",), "profile", {"facts": []})
    turn(engine, row(remember).compile(store=store), {"log": ["private"]})
    other = engine.client.submit({"steps": {"graph": "g"}}, {"log": ["own"]}, tenant="other")
    engine.worker.work()
    assert other.result(0)["log"] == ["own", ["own"]]
