"""Records what this release stores, in `v2/`: `python -m tests.formats.record_runs`.

A folder that has been released is never recorded again. For the next format, copy it first.
"""

import json
import re
import socket
import sys
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard
from celery import chord

import stretto
from tests.formats import snapshot
from tests.formats.v2.functions import add, held, total
from tests.support.cluster import ROOT, Cluster
from tests.support.servers import RedisServer
from tests.support.waiting import wait_for

V1, V2 = (Path(__file__).parent / name for name in ("v1", "v2"))
SKILLS = [V1 / "skills.py", "celery:tests.formats.v2.functions"]
FOR_EVER = "36500d"


class Recorder:
    """Each run is found again by its key."""

    def __init__(self, cluster):
        self.cluster, self.client, self.redis = cluster, cluster.client, cluster.redis

    def submit(self, key, workflow=None, inputs=None, **options):
        return self.client.submit(workflow or key, inputs, key=key, **options)

    def submit_file(self, key, name=None, inputs=None, **options):
        [path] = Path(__file__).parent.glob(f"v[12]/workflows/{name or key}.yaml")
        return self.submit(key, path, inputs, **options)

    def worker(self, retention):
        variables = {"RECORDING": "1", "STRETTO_RETENTION": retention}
        return self.cluster.launch(slots=10, skills=SKILLS, **variables).ready()

    def leave_only_in_history(self):
        worker = self.worker("1s")
        price, labels = {"price": Decimal("10.10")}, {"customer": "ada"}
        self.submit("archived", "invoice", price, labels=labels).result(60)
        self.submit_file("archived_file", "finished", {"n": 1}).result(60)
        self.submit_file("chatted", "chat", {"said": "hello"}).result(60)
        cancelled = self.submit("archived_cancelled", "booking", {"risky": False})
        wait_for(lambda: cancelled.status() == "waiting", "it to wait for its signal")
        cancelled.cancel()
        (erased := self.submit("erased", "invoice", price, tenant="acme")).result(60)
        erased.delete()

        self.client.deploy(V2 / "workflows/daily.yaml", tenant="acme")
        (schedule := self.client.schedule("daily", "acme")).pause()
        schedule.backfill("2020-01-01", "2020-01-03")
        wait_for(lambda: not self.redis.zcard("stretto:runs"), "the runs to leave Redis", 60)
        worker.kill()

    def kill_a_busy_worker(self):
        worker = self.worker(FOR_EVER)
        with suppress(stretto.RunFailed):
            self.submit("failed", "booking", {"risky": True}).result(60)
        (tally := self.submit("tally")).signal("amount", 1, key="first")
        wait_for(lambda: self.cluster.calls(tally), "the signal to be received")

        busy = [self.submit_file(name) for name in ("fan_out", "cycle", "nested", "errand")]
        busy.append(gathering := self.submit("gathering"))
        wait_for(lambda: self.redis.hlen("stretto:store:default") == len(busy), "five to hold")
        # `hold` has five slots, so this one waits for a sixth.
        canvas = self.submit("canvas", chord([add.s(1, 2), held.s(70)], total.s()) | add.s(100))
        wait_for(lambda: (ended(gathering), ended(canvas)) == (3, 1), "the other branches")

        waiting = [tally, self.submit("countersigned"), self.submit_file("question")]
        waiting += [self.submit_file("osop"), self.submit_file("chat", None, {"said": "order tea"})]
        wait_for(lambda: all(run.status() == "waiting" for run in waiting), "the runs to wait")
        wait_for(lambda: not self.redis.exists("stretto:unarchived"), "the copies to history")
        dozing = self.submit("dozing")
        wait_for(lambda: dozing.status() == "waiting", "its sleep")
        worker.kill()
        # Or it would count as alive for a test that follows at once.
        for id in self.redis.zrange("stretto:workers", 0, -1):
            self.redis.zincrby("stretto:workers", -3_600_000, id)

    def go_on_without_workers(self):
        self.client.get(key="tally").signal("amount", 20)
        self.client.get(key="countersigned").answer(True, by="ada")
        self.submit_file("in_line", "question")
        self.submit_file("queued", "finished", {"n": 3}, priority=5, labels={"batch": "7"})
        quota = {"usd": 1, "per": FOR_EVER}
        return self.client.create_api_key(scopes=["read"], tenant="acme", quota=quota).key

    def trim(self):
        """Leave out what is large, and what any worker or client makes again."""
        for name, text in self.redis.hgetall("stretto:catalog").items():
            if name.startswith("skill:") and json.loads(text)["built_in"]:
                self.redis.hdel("stretto:catalog", name)
        self.redis.delete(*self.redis.keys("stretto:reply:*"), *self.redis.keys("stretto:kombu:*"))


def ended(run):
    return sum(step.status == "succeeded" and "/" in step.path for step in run.steps())


def anonymous(text, folder):
    host = socket.gethostname()
    for place in (folder, sys.prefix, sys.base_prefix, ROOT):
        text = text.replace(str(place), "/app")
    return re.sub(rf"\b{re.escape(host)}\b", "host", text)


def anonymous_snapshots(sql, folder):
    """They are compressed, and a failed run's has a traceback."""

    def repack(found):
        text = zstandard.decompress(bytes.fromhex(found[1])).decode()
        return f"X'{zstandard.compress(anonymous(text, folder).encode()).hex()}'"

    return re.sub(f"X'({zstandard.FRAME_HEADER.hex().upper()}[0-9A-F]+)'", repack, sql)


def record(folder):
    with (
        closing(RedisServer(folder / "redis")) as server,
        closing(Cluster(server.url, folder, (V2 / "stretto.toml").read_text())) as cluster,
    ):
        recorder = Recorder(cluster)
        recorder.leave_only_in_history()
        recorder.kill_a_busy_worker()
        key = recorder.go_on_without_workers()
        recorder.trim()
        history = snapshot.dump_sqlite(folder / ".stretto/history.db")
        files = {
            "ledger.jsonl": snapshot.dump_redis(cluster.redis),
            "history.sql": anonymous_snapshots(history, folder),
            "names.json": json.dumps({"api_key": key}, indent=2) + "\n",
        }
    for name, text in files.items():
        (V2 / name).write_text(anonymous(text, folder))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        record(Path(scratch))
