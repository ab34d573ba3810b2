"""A real Redis that a test can kill and start again."""

import os
import socket
import subprocess

import pytest
import redis

from stretto.ops.local.redis import server_binary
from tests.support.waiting import wait_for


def require(name, binary):
    if binary:
        return binary
    if os.environ.get("CI"):
        pytest.fail(f"There is no {name}, and CI must test on a real one.")
    pytest.skip(f"There is no {name}.")


def require_redis():
    return require("redis-server", server_binary())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder, *options, binary=None, password=None, host="127.0.0.1"):
        self.binary, self.host = binary or require_redis(), host
        self.options = [*options, *(["--requirepass", password] if password else [])]
        self.folder = folder
        folder.mkdir(exist_ok=True)
        # Another process may take the port between the probe and the start.
        for _ in range(5):
            self.port = free_port()
            self.url = f"redis://{host}:{self.port}/0"
            self.client = redis.from_url(
                self.url, password=password, decode_responses=True, retry=None, protocol=2
            )
            if self.start():
                return
        raise AssertionError(f"Redis did not start: {(folder / 'redis.log').read_text()}")

    def start(self):
        common = f"--bind {self.host} --port {self.port} --logfile redis.log".split()
        self.process = subprocess.Popen([self.binary, *self.arguments(), *common], cwd=self.folder)
        try:
            wait_for(lambda: self.process.poll() is not None or self._answers(), "Redis to start")
        except BaseException:
            self.kill()  # No one else could, and a later test would be blamed for the leak.
            raise
        return self.process.poll() is None

    def arguments(self):
        # Without fsync, each write reaches the file before its reply, so a kill loses nothing.
        return ["--appendonly", "yes", "--appendfsync", "no", "--save", "", *self.options]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        wait_for(self.start, "Redis to get its port back")

    def close(self):
        self.client.close()
        self.kill()

    def _answers(self):
        try:
            return (
                self.client.info("server")["process_id"] == self.process.pid and self.client.ping()
            )
        except redis.RedisError:
            return False
