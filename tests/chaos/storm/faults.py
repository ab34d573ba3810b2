"""The faults of a storm. Each is done to real processes or packets, and ends by itself."""

import signal
import time
from contextlib import suppress

import psutil

from stretto.engine.canvas.app import queue, redis_list
from stretto.engine.ledger.connection import OPTIONS
from tests.chaos.storm.network import ADDRESSES, WORKER_HOSTS, both_ways
from tests.chaos.storm.testbed import LEASE, SLOTS

QUEUES = [redis_list(queue(pool), rank) for pool in [*SLOTS, "control"] for rank in (0, 1)]


def kill_worker(testbed, chance):
    """Only the main process, so that its children have to notice."""
    worker = chance.choice(testbed.live_workers())
    worker.process.kill()
    worker.process.wait()
    testbed.replace(worker)


def stop_worker(testbed, chance):
    worker = chance.choice(testbed.live_workers())
    worker.process.terminate()
    testbed.replace(worker)
    assert worker.process.wait(120) == 0, f"A worker did not stop cleanly: {worker.log}"


def kill_child(testbed, chance):
    children = [child for worker in testbed.live_workers() for child in worker.children()]
    with suppress(psutil.NoSuchProcess):
        chance.choice(children).kill()


def freeze_worker(testbed, chance):
    worker = chance.choice(testbed.live_workers())
    worker.signal(signal.SIGSTOP)
    time.sleep(_within_or_past_a_lease(chance))
    worker.signal(signal.SIGCONT)


def restart_redis(testbed, chance):
    testbed.redis.kill()
    time.sleep(chance.uniform(0, 1))
    testbed.redis.restart()


def restart_postgres(testbed, chance):
    """With no shutdown, so that it has to recover from its log."""
    testbed.postgres.stop()
    time.sleep(chance.uniform(0, 1))
    testbed.start_postgres()


def drop_connections(testbed, chance):
    for kind in ("normal", "pubsub"):
        testbed.redis.client.client_kill_filter(_type=kind)


def fill_memory(testbed, chance):
    """Redis refuses writes from the moment that it is over its limit."""
    testbed.redis.client.config_set("maxmemory", 1)
    time.sleep(chance.uniform(0.2, 1.5))
    testbed.redis.client.config_set("maxmemory", 0)


def delete_messages(testbed, chance):
    _meddle(testbed, lambda messages: [one for one in messages if chance.random() < 0.5])


def duplicate_messages(testbed, chance):
    _meddle(testbed, lambda messages: messages * 2)


def reorder_messages(testbed, chance):
    _meddle(testbed, lambda messages: chance.sample(messages, len(messages)))


def cut_off_redis(testbed, chance):
    """From one host's workers."""
    routes = both_ways("redis", chance.choice(WORKER_HOSTS))
    with testbed.network.cut(routes):
        time.sleep(_within_or_past_a_lease(chance))


def drop_replies(testbed, chance):
    """Redis does what a host asks, and the host does not hear of it."""
    routes = [("redis", chance.choice([*WORKER_HOSTS, "users"]))]
    with testbed.network.cut(routes):
        time.sleep(_within_or_past_a_lease(chance))


def cut_off_postgres(testbed, chance):
    with testbed.network.cut(both_ways("postgres", "users", *WORKER_HOSTS)):
        time.sleep(chance.uniform(1, 6))


def isolate_host(testbed, chance):
    """Until its workers have given up on their requests, which may still arrive afterwards."""
    host = chance.choice(WORKER_HOSTS)
    routes = both_ways(host, *ADDRESSES.keys() - {host})
    with testbed.network.cut(routes):
        time.sleep(OPTIONS["socket_timeout"] + 2)


def delay_redis(testbed, chance):
    host = chance.choice([*WORKER_HOSTS, "users"])
    with testbed.network.delayed("redis", host, lag=chance.choice([0.005, 0.05, 0.4])):
        time.sleep(4)


def delay_postgres(testbed, chance):
    host = chance.choice(WORKER_HOSTS)
    with testbed.network.delayed("postgres", host, lag=chance.choice([0.05, 0.4])):
        time.sleep(4)


def _within_or_past_a_lease(chance):
    return chance.choice([0.5, LEASE + 1])


def _meddle(testbed, change):
    """Several times, since a queue is often empty."""
    for name in QUEUES * 5:
        time.sleep(0.03)
        with testbed.redis.client.pipeline() as taking:
            messages, _ = taking.lrange(name, 0, -1).delete(name).execute()
        if messages := change(messages):
            testbed.redis.client.rpush(name, *messages)


OF_PROCESSES = [
    kill_worker,
    stop_worker,
    kill_child,
    freeze_worker,
    restart_redis,
    restart_postgres,
    drop_connections,
    fill_memory,
    delete_messages,
    duplicate_messages,
    reorder_messages,
]
OF_THE_NETWORK = [
    cut_off_redis,
    drop_replies,
    cut_off_postgres,
    isolate_host,
    delay_redis,
    delay_postgres,
]
