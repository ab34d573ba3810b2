"""The faults of a storm. Each is done to real processes, and ends by itself."""

import signal
import time
from contextlib import suppress

import psutil

QUEUES = ["stretto.default", "stretto.io", "stretto.control"]


def kill_worker(storm):
    """Only the main process, so that its children have to notice."""
    worker = storm.random.choice(list(storm.workers))
    worker.process.kill()
    worker.process.wait()
    storm.hire(storm.workers.pop(worker))


def stop_worker(storm):
    worker = storm.random.choice(list(storm.workers))
    worker.process.terminate()
    storm.hire(storm.workers.pop(worker))
    assert worker.process.wait(60) == 0, worker.output


def kill_child(storm):
    children = [child for worker in storm.workers for child in worker.children()]
    with suppress(psutil.NoSuchProcess):
        storm.random.choice(children).kill()


def freeze_worker(storm):
    """For less than its lease, or for more."""
    worker = storm.random.choice(list(storm.workers))
    worker.signal(signal.SIGSTOP)
    time.sleep(storm.random.choice([0.5, storm.LEASE + 1]))
    worker.signal(signal.SIGCONT)


def restart_redis(storm):
    storm.server.kill()
    time.sleep(storm.random.uniform(0, 1))
    storm.server.restart()


def drop_connections(storm):
    for kind in ("normal", "pubsub"):
        storm.server.client.client_kill_filter(_type=kind)


def fill_memory(storm):
    """Redis refuses writes from the moment that it is over its limit."""
    storm.server.client.config_set("maxmemory", 1)
    time.sleep(storm.random.uniform(0.2, 1.5))
    storm.server.client.config_set("maxmemory", 0)


def _meddle(storm, change):
    for queue in QUEUES:
        with storm.server.client.pipeline() as taking:
            messages, _ = taking.lrange(queue, 0, -1).delete(queue).execute()
        if messages := change(messages):
            storm.server.client.rpush(queue, *messages)


def delete_messages(storm):
    _meddle(storm, lambda messages: [one for one in messages if storm.random.random() < 0.5])


def duplicate_messages(storm):
    _meddle(storm, lambda messages: messages * 2)


def reorder_messages(storm):
    _meddle(storm, lambda messages: storm.random.sample(messages, len(messages)))


ALL = [
    kill_worker,
    stop_worker,
    kill_child,
    freeze_worker,
    restart_redis,
    drop_connections,
    fill_memory,
    delete_messages,
    duplicate_messages,
    reorder_messages,
]
