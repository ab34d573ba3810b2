"""Sending canvases through Celery."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from stretto.engine.canvas.app import App
from stretto.engine.canvas.broker import Broker
from stretto.engine.canvas.compiler import Chord, Link
from tests.support.waiting import wait_for

CHAIN = [Link("run", str(index), "default", "work") for index in range(3)]


@pytest.fixture
def broker(redis_url):
    with closing(Broker(App(redis_url, None, lambda: 0))) as broker:
        yield broker


def test_a_chain_goes_as_the_message_that_celery_itself_would_send(broker, redis_server):
    def sent():
        message = json.loads(redis_server.client.rpop("stretto.default"))
        args, _, embedded = json.loads(base64.b64decode(message["body"]))
        links = [(one["task"], one["args"], one["options"]["task_id"]) for one in embedded["chain"]]
        headers = [message["headers"][name] for name in ("task", "id", "shadow", "ignore_result")]
        return args, links, headers

    broker.send(CHAIN)
    ours = sent()
    broker.signature(CHAIN).apply_async()
    assert ours == sent()


def test_a_message_is_taken_as_it_was_sent_but_another_tasks_is_left(broker, redis_server):
    broker.signature(CHAIN).apply_async()
    broker.app.send_task("theirs", queue="stretto.default")
    taken = broker.take(("control", "default"), 0)
    assert (taken.args, [link["args"][1] for link in taken.chain]) == (["run", "0"], ["2", "1"])
    assert broker.take(("control", "default"), 0) is None
    assert redis_server.client.llen("stretto.default") == 1


def test_a_backlog_in_one_queue_does_not_starve_another(broker):
    for pool in ["io"] * 5 + ["control"]:
        broker.send([Link("run", "0", pool, "work")])
    taken = [broker.take(("io", "control"), 0).delivery_info["routing_key"] for _ in range(2)]
    assert "stretto.control" in taken


@pytest.mark.parametrize("text", [r'{"headers": {"task": "\ud800"}}', "{}", "[]", "no JSON"])
def test_a_message_that_only_celery_may_understand_is_left(broker, redis_server, text):
    redis_server.client.lpush("stretto.default", text)
    assert broker.take(("default",), 0) is None
    assert redis_server.client.llen("stretto.default") == 1


def test_a_message_that_comes_meanwhile_is_taken_from_any_of_the_queues(broker, redis_server):
    with ThreadPoolExecutor() as pool:
        taking = pool.submit(broker.take, ("default", "control"), 15)
        wait_for(lambda: redis_server.client.info("clients")["blocked_clients"], "it to wait")
        broker.send([Link("run", "join", "control", "stretto.join", priority=3)])
    assert taking.result().delivery_info["routing_key"] == "stretto.control"


def test_sending_works_again_after_a_chord_met_an_outage(broker, redis_server):
    broker.send(CHAIN)
    with broker.app.producer_or_acquire() as producer:
        producer.channel.close()  # As kombu's own retry leaves it, when Redis is still down.
    broker.send(Chord([CHAIN], CHAIN[0]))
    broker.is_empty("default")
    redis_server.client.delete("stretto.default")
    assert broker.is_empty("default") is True
    broker.send(CHAIN)
    assert broker.is_empty("default") is False


def test_an_outage_is_not_taken_for_an_empty_queue(broker, redis_server):
    redis_server.kill()
    assert broker.is_empty("default") is None
