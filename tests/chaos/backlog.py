"""A long queue is not a loss."""

from tests.support.steps import call
from tests.support.waiting import wait_for

_PER_RUN = 50


def drain_backlog(cluster, steps, report=lambda queued: None):
    """Queue steps while their pool has no worker, then serve them. Returns the repairs made."""
    flow = {"parallel": [call("work") | {"as": "all"}] * _PER_RUN}
    cluster.start("io")
    runs = [cluster.submit(flow, state={"all": "append"}) for _ in range(steps // _PER_RUN)]

    def queued():
        report(length := cluster.redis.llen("stretto.default"))
        return length

    wait_for(lambda: queued() >= steps, "the backlog to build", timeout=60 + steps / 100)
    cluster.start("default", "default")
    wait_for(lambda: not queued(), "the backlog to drain", timeout=60 + steps / 100)
    assert all(len(run.result(600)) == _PER_RUN for run in runs)
    return sum(run.info().repairs for run in runs)
