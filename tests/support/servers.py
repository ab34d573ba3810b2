"""A real Redis that a test can kill and start again."""

import os
import socket
import subprocess

import pytest
import redis

from stretto.ops.local.redis import server_binary
from tests.support.waiting import wait_for


def require_redis():
    if binary := server_binary():
        return binary
    if os.environ.get("CI"):
        pytest.fail("There is no redis-server, and CI must test on a real one.")
    pytest.skip("There is no redis-server.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class RedisServer:
    def __init__(self, folder):
        self.binary = require_redis()
        self.folder = folder
        folder.mkdir(exist_ok=True)
        # Another process may take the port between the probe and the start.
        for _ in range(5):
            self.port = free_port()
            self.url = f"redis://127.0.0.1:{self.port}/0"
            self.client = redis.from_url(self.url, decode_responses=True, retry=None, protocol=2)
            if self.start():
                return
        raise AssertionError(f"Redis did not start: {(folder / 'redis.log').read_text()}")

    def start(self):
        # Without fsync, each write reaches the file before its reply, so a kill loses nothing.
        options = "--bind 127.0.0.1 --appendonly yes --appendfsync no --logfile redis.log"
        options += f" --port {self.port}"
        self.process = subprocess.Popen(
            [self.binary, *options.split(), "--save", ""], cwd=self.folder
        )
        wait_for(lambda: self.process.poll() is not None or self._answers(), "Redis to start")
        return self.process.poll() is None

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
