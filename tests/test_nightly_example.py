"""The nightly example, operated as its comments say."""

import shutil

import pytest

from tests.support.archiving import leave_redis
from tests.support.cluster import ROOT

pytestmark = pytest.mark.heavy

WHOLE = {"orders": 90, "missed": []}


def test_a_backfill_goes_on_without_one_customer_whose_night_is_retried_later(new_cluster):
    cluster = new_cluster()
    shutil.copy(ROOT / "examples/nightly/skills.py", cluster.folder)
    cluster.start("default", skills="skills.py")
    cluster.client.deploy(ROOT / "examples/nightly/flow.yaml")
    schedule = cluster.client.schedule("nightly")

    (down := cluster.folder / "globex.down").touch()
    [first] = schedule.backfill(since="2026-03-01", until="2026-03-02").runs
    night = cluster.client.get(first)
    assert night.result(60) == {"orders": 60, "missed": ["globex"]}
    began = sorted(one.started_at for one in night.steps() if one.path.startswith("1/each[0]/0/"))
    assert (began[-1] - began[0]).total_seconds() > 0.5  # Its third page waited for the rate.

    leave_redis(cluster, night)
    down.unlink()
    assert night.retry(tolerated=True).result(60) == WHOLE
    copied = [one for one in night.steps() if (one.skill, one.status) == ("copy_page", "succeeded")]
    assert len(copied) == 9

    later = schedule.backfill(since="2026-03-01", until="2026-03-04").runs
    assert [cluster.client.get(one).result(60) for one in later] == [WHOLE] * 2
    cluster.assert_no_leaks()
