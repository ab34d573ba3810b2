"""A real `stretto serve` beside a cluster."""

import copy
import json
import re
from contextlib import contextmanager

import httpx

import stretto
from stretto.engine.client.direct.keys import Keys
from stretto.engine.settings import Quota
from stretto.ops.api.access.caller import Scope

ADMIN_KEY = "the-operators-key"


class Api(httpx.Client):
    def __init__(self, cluster, *options, key=ADMIN_KEY, port=0, **environment):
        command = ["-m", "stretto.ops.cli", "serve", "--port", str(port), *options]
        self.cluster = cluster
        self.process = cluster.spawn(*command, STRETTO_API_KEY=key, **environment).ready()
        cluster.workers.remove(self.process)
        # The cluster names logs by counting its workers.
        log = self.process.log
        self.process.log = log.rename(log.with_name(f"api-{self.process.pid}.log"))
        self.url = re.search(r"http://[\d.:]+", self.process.output)[0]
        self.keys = Keys(cluster.client.services.ledger)
        super().__init__(base_url=self.url, headers=bearer(key), timeout=60, trust_env=False)

    def new_key(self, *scopes, usd=None, **more):
        quota = None if usd is None else Quota(usd=usd, per="36500d")
        return self.keys.create(map(Scope, scopes), quota=quota, **more)[0]

    def start(self, steps, key=ADMIN_KEY, /, **body):
        body = {"workflow": {"steps": steps}, **body}
        response = self.post("/v1/runs", json=body, headers=bearer(key))
        assert response.status_code == 202, response.text
        return response.headers["Location"]

    def stop(self):
        self.close()
        self.process.kill()


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def ids(text):
    """Those of the server-sent events in a response."""
    return [json.loads(line[5:])["id"] for line in text.split("\n") if line.startswith("data:")]


@contextmanager
def serving(cluster, *options, **more):
    api = Api(cluster, *options, **more)
    try:
        yield api
        assert "Traceback" not in api.process.output, api.process.output
    finally:
        api.stop()


@contextmanager
def through(api):
    """The cluster, with a client that goes through the API."""
    remote = copy.copy(api.cluster)
    with stretto.Client(api.url, api_key=ADMIN_KEY) as remote.client:
        remote.url = api.url
        yield remote
