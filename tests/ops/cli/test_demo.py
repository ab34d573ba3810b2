import re

import pytest

from stretto.ops.demo.skills import LIBRARY


@pytest.mark.usefixtures("real_redis")
@pytest.mark.heavy
def test_the_demo_replans_is_stopped_by_a_guard_and_survives_a_kill(stretto):
    stretto.env["STRETTO_URL"] = "a setting that the demo must not read"
    stretto.write("stretto.toml", "nor this")
    before = sorted(stretto.folder.iterdir())

    told = stretto("demo").out

    modules = int(re.search(r"Fan-out +(\d+) modules", told)[1])
    assert 100 < modules <= len(list(LIBRARY.glob("*.py")))
    assert int(re.search(r"Re-plan +(\d+) plans", told)[1]) > 1
    assert 0 < int(re.search(r"After (\d+) modules the quota guard refused", told)[1]) < modules
    assert re.search(r"lost +read_docstrings", told)
    assert "The result is the same" in told
    assert stretto.processes() == []
    assert sorted(stretto.folder.iterdir()) == before
    assert list(stretto.temp.glob("stretto-*")) == []


@pytest.mark.heavy
def test_without_a_redis_server_the_demo_skips_only_the_kill(stretto):
    stretto.hide_redis()

    told = stretto("demo").out

    assert re.search(r"failed +each: read_docstrings \(\d+/30,", told)
    assert "the quota guard refused" in told
    assert "Skipping the kill" in told
    assert "SIGKILL" not in told
