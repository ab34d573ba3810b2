import re

import pytest

pytestmark = pytest.mark.heavy


def check_the_tour(stretto):
    before = sorted(stretto.folder.iterdir())

    told = stretto("demo").out

    assert "    @workflow\n    async def survey(" in told
    assert re.search(r"the answer is \w+ \(\d+\), \w+ \(\d+\), \w+ \(\d+\)\.", told)
    assert "the budget let 5 through. Spent: $0.05." in told
    assert re.search(r"lost +look_closer", told)
    assert "Steps repeated: 1. Spent: $0.08. The answer is the same." in told
    assert stretto.processes() == []
    assert sorted(stretto.folder.iterdir()) == before
    assert list(stretto.temp.glob("stretto-*")) == []
    return told


@pytest.mark.usefixtures("real_redis")
def test_the_demo_runs_a_function_is_stopped_by_a_budget_and_survives_a_kill(stretto):
    stretto.env["STRETTO_URL"] = "a setting that the demo must not read"
    stretto.write("stretto.toml", "nor this")

    assert "on a private Redis" in check_the_tour(stretto)


def test_the_demo_is_whole_without_a_redis_server(stretto):
    stretto.hide_redis()

    assert "on fakeredis" in check_the_tour(stretto)
