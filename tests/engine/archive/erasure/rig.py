"""The engine in this process on a real Redis, and a search of every byte that it has stored."""

import json
import operator
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, TypedDict

import redis
import zstandard
from langgraph.graph import START, StateGraph
from sqlalchemy import inspect, text

from stretto import Context
from stretto.engine.archive.copier import Copier
from stretto.engine.archive.history.store import History
from stretto.engine.client.operator import OperatorClient
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.runtime.inline import InlineWorker
from stretto.engine.runtime.services import Services
from stretto.engine.settings import Settings
from stretto.skills.graphs.graph import Graph
from stretto.skills.registry import Registry
from stretto.skills.skill import Skill
from tests.support.archiving import evict_all
from tests.support.steps import call

SECRET = "Ada-Lovelace-4242"


class Said(TypedDict, total=False):
    said: Annotated[list, operator.add]


def work(ctx: Context, value: Any = None, usd: float = 0, fail_until: int = 0):
    ctx.charge(usd=usd)
    if ctx.attempt <= fail_until:
        raise ValueError(f"Not for {value!s:.50}")
    return value


def _registry():
    echo = StateGraph(Said).add_node("echo", lambda state: state).add_edge(START, "echo")
    skills = (
        Skill(work, {}),
        Skill(work, {"name": "cached", "cache": "1h"}),
        Graph(echo, {"name": "echo"}, ""),
    )
    return Registry({one.name: one for one in skills})


class Rig:
    def __init__(self, url, folder, **settings):
        self.folder = folder
        self.settings = Settings(url=url, home=folder / "home", **settings)
        self.worker = InlineWorker(self.settings, _registry(), url)
        self.worker.context.pools |= {"default": True, "io": True}
        self.worker.ledger.blob_stores.admit_worker(self.settings.blob_url)
        self.services = Services(self.settings, Ledger(self.settings, 0), self.worker.queue)
        self.ledger, self.client = self.services.ledger, OperatorClient.on(self.services)
        self.redis = self.ledger._connection.redis
        self.copier = Copier(self.settings, self.worker.services.outlines)
        self.history = self.copier.open()

    def run(self, steps, inputs=None, *, key=None, tenant=None, **more):
        run = self.client.submit({"steps": steps, **more}, inputs, key=key, tenant=tenant)
        self.worker.work()
        return run

    def thorough(self, secret=SECRET, *, failing=False):
        """A run that leaves the secret in every place that it can."""
        inner = [call("cached", value="${text}", usd=0.25), call("work", value=f"{secret} below")]
        self.write("grandchild", {"inputs": {"text": "string"}, "steps": inner})
        child = {"inputs": {"text": "string"}, "steps": {"call": "grandchild.json"}}
        steps = [
            call("work", value="${large}", usd=1) | {"id": "first", "as": "copy"},
            call("cached", value="${large}"),
            {"graph": "echo", "with": {"said": ["${text}"]}},
            {"if": f"text == '{secret}'", "then": {"call": self.write("child", child)}},
            call("work", value="${copy}", fail_until=int(failing)),
        ]
        inputs = {"text": secret, "large": secret * 30_000}
        about = {"key": f"order of {secret}", "labels": {"customer": "${text}"}}
        return self.run(steps, inputs, name="thorough", **about)

    def write(self, name, workflow):
        (path := self.folder / f"{name}.json").write_text(json.dumps(workflow))
        return str(path)

    def archive(self):
        evict_all(self.worker.services)

    def traces(self, *words):
        return traces(self.settings, *words)

    def close(self):
        self.copier.close()
        self.client.close()
        self.worker.services.close()


def traces(settings, *words):
    """The places that have any of these words, in either case."""
    needles = [one.lower().encode() for one in words or [SECRET]]
    stored = [
        *_in_redis(settings.url),
        *_in_history(settings.history),
        *_in_files(settings.blob_url),
    ]
    return sorted({place for place, data in stored if any(one in data.lower() for one in needles)})


def _in_redis(url):
    with closing(redis.from_url(url)) as client:
        client.config_set("rdbcompression", "no")
        for name in client.scan_iter():
            yield name.decode(), name + (client.dump(name) or b"")


def _in_history(url):
    """Each row, with snapshots unpacked, and SQLite's files as they are."""
    with closing(History(url)) as history, history._engine.connect() as connection:
        for table in inspect(connection).get_table_names():
            for row in connection.execute(text(f"SELECT * FROM {table}")):
                yield from ((table, _plain(value)) for value in row)
    if url.startswith("sqlite"):
        # In another process, because closing a file drops the locks that this one holds on it.
        path = Path(url.removeprefix("sqlite:///"))
        for file in path.parent.glob(f"{path.name}*"):
            yield f"sqlite{file.suffix}", subprocess.check_output(["cat", file])


def _plain(value):
    return zstandard.decompress(value) if isinstance(value, bytes) else str(value).encode()


def _in_files(folder):
    for path in Path(folder).rglob("*") if folder else ():
        yield "blobs", bytes(path) + (path.read_bytes() if path.is_file() else b"")
