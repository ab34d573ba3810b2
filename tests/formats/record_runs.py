"""Records what this release stores: `python -m tests.formats.record_runs tests/formats/vN`.

The folder must hold the skills and workflows. A released folder is never recorded again.
"""

import json
import re
import socket
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import stretto
from stretto.engine.client.direct.keys import Keys
from stretto.ops.api.access.caller import Scope
from tests.formats import snapshot
from tests.support.cluster import ROOT, Cluster
from tests.support.servers import RedisServer
from tests.support.waiting import wait_for

#: So that the recording is the same whenever it is loaded.
FOR_EVER = "36500d"


class Recorder:
    def __init__(self, cluster, source):
        self.cluster, self.client, self.redis = cluster, cluster.client, cluster.redis
        self.source = source
        self.runs = {}

    def submit(self, name, flow=None, inputs=None, **options):
        path = self.source / "workflows" / f"{flow or name}.yaml"
        run = self.runs[name] = self.client.submit(path, inputs, **options)
        return run

    def worker(self, retention):
        settings = {"STRETTO_RETENTION": retention, "STRETTO_THREAD_RETENTION": FOR_EVER}
        skills = self.source / "skills.py"
        return self.cluster.launch(slots=6, skills=skills, RECORDING="1", **settings).ready()

    def leave_only_in_history(self):
        worker = self.worker("1s")
        run = self.submit("archived", "finished", {"n": 1}, key="first")
        run.result(60)
        wait_for(lambda: not self.redis.zcard("stretto:runs"), "the run to leave Redis")
        worker.kill()

    def kill_a_busy_worker(self):
        worker = self.worker(FOR_EVER)
        self.submit("finished", inputs={"n": 2}, key="second", tenant="acme").result(60)
        with suppress(stretto.RunFailed):
            self.submit("failed").result(60)
        self.submit("chatted", "chat", {"said": "hello"}).result(60)
        wait_for(lambda: not self.redis.exists("stretto:unarchived"), "the copies to history")
        retrying = self.submit("retrying")
        wait_for(lambda: retrying.status() == "waiting", "a step to time out")
        for name in ("fan_out", "cycle", "nested"):
            self.submit(name)
        wait_for(lambda: self.redis.hlen("stretto:store:default") == 4, "three more to hold")
        waiting = [self.submit("question"), self.submit("osop"), self.submit("asleep")]
        waiting.append(self.submit("chat", inputs={"said": "order tea"}))
        wait_for(lambda: all(run.status() == "waiting" for run in waiting), "the runs to wait")
        worker.kill()

    def go_on_without_workers(self):
        self.submit("in_line", "question")
        self.submit("queued", "finished", {"n": 3}, priority=5)
        self.submit("cancelled", "finished", {"n": 4}).cancel()
        self.runs["forked"] = self.runs["finished"].fork("first", {"doubled": 50})
        self.client.deploy(self.source / "workflows/scheduled.yaml")
        secret, _ = Keys(self.client.services.ledger).create([Scope.READ], tenant="acme")
        return secret

    def trim(self):
        """Leave out what is large, and what any worker or client makes again."""
        for name, text in self.redis.hgetall("stretto:catalog").items():
            if name.startswith("skill:") and json.loads(text)["built_in"]:
                self.redis.hdel("stretto:catalog", name)
        self.redis.delete(*self.redis.keys("stretto:reply:*"), *self.redis.keys("stretto:kombu:*"))


def anonymous(text, folder):
    host = socket.gethostname()
    for place in (folder, sys.prefix, sys.base_prefix, ROOT):
        text = text.replace(str(place), "/app")
    return re.sub(rf"\b{re.escape(host)}\b", "host", text)


def record(source, folder):
    with (
        closing(RedisServer(folder / "redis")) as server,
        closing(Cluster(server.url, folder)) as cluster,
    ):
        recorder = Recorder(cluster, source)
        recorder.leave_only_in_history()
        recorder.kill_a_busy_worker()
        key = recorder.go_on_without_workers()
        recorder.trim()
        ids = {name: run.id for name, run in recorder.runs.items()}
        files = {
            "ledger.jsonl": snapshot.dump_redis(cluster.redis),
            "history.sql": snapshot.dump_sqlite(folder / ".stretto/history.db"),
            "names.json": json.dumps({"runs": ids, "api_key": key}, indent=2) + "\n",
        }
    for name, text in files.items():
        (source / name).write_text(anonymous(text, folder))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]).resolve(), Path(scratch))
