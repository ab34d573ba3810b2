"""Unchanged agents of real libraries, on a real worker, against a provider's own bill."""

from contextlib import closing

import pytest

from stretto import RunFailed
from tests.support.agents import LOOPS
from tests.support.billing import DONE
from tests.support.cluster import Cluster
from tests.support.servers import RedisServer

pytestmark = pytest.mark.heavy

#: Imported before the worker forks, so that a child which is killed is soon replaced.
PRELOAD = """
import agents, anthropic, deepagents, google.genai, langchain.agents, langchain_openai
import pydantic_ai.models.openai, stretto.engine.calls.metering.sending, tests.support.agents
"""


@pytest.fixture(scope="session")
def agency(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agency")
    (folder / "preload.py").write_text(PRELOAD)
    with (
        closing(RedisServer(folder / "redis")) as server,
        closing(Cluster(server.url, folder)) as one,
    ):
        one.start("default", skills="preload.py", slots=1, LANGSMITH_TRACING="false")
        yield one
        one.assert_no_leaks()


@pytest.fixture(params=[one.__name__ for one in LOOPS])
def loop(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture
def submit(agency, billing, loop, stream):
    def submit(ticks, **more):
        arguments = {"url": billing.url, "prompt": f"ticks={ticks}", "stream": stream}
        return agency.submit({"skill": loop, "with": arguments}, **more)

    return submit


def assert_billed(run, billing):
    usage = run.info().usage
    assert (usage.tokens, usage.usd) == (billing.tokens, pytest.approx(billing.usd, abs=1e-8))
    assert sum(step.tokens for step in run.steps()) == usage.tokens
    assert sum(step.usd for step in run.steps()) == pytest.approx(usage.usd)
    models = [one for step in run.steps() for one in step.detail.get("models", {}).values()]
    assert sum(one["requests"] for one in models) == len(billing.bill)
    assert sum(one["tokens"] for one in models) == billing.tokens


def kind_of_failure(run):
    with pytest.raises(RunFailed) as caught:
        run.result(120)
    return caught.value.kind


def test_a_kill_repeats_no_finished_request_and_the_cost_is_the_bill(agency, billing, submit):
    run = submit(4, at="300ms")
    (agency.folder / f"kill-{run.id}-2").touch()
    assert run.result(120) == DONE
    assert len(billing.bill) == 5
    assert [call.n for call in agency.calls(run)] == [0, 1, 2, 0, 1, 2, 3]
    first, *_, last = requests = run.steps()[-1].detail["requests"]
    assert [one["status"] for one in requests] == ["reused"] * 3 + ["succeeded"] * 2
    assert first["prompt"].endswith("ticks=4")
    assert first["reply"].replace(": ", ":") == 'tick {"n":0}'
    assert ("tock 3" in last["prompt"], "tock 2" in last["prompt"]) == (True, False)
    assert last["reply"] == DONE
    assert_billed(run, billing)


def test_a_limit_stops_it(billing, submit, loop):
    limit = 30_000 if loop == "deepagents" else 7000
    run = submit(100, limits={"tokens": limit})
    assert kind_of_failure(run) == "quota"
    assert 0 < billing.tokens <= limit
    assert_billed(run, billing)


@pytest.mark.parametrize("loop", [one.__name__ for one in LOOPS if "anthropic" not in one.__name__])
def test_a_reply_with_no_cap_is_whole_or_ends_as_quota(billing, submit, loop):
    limit = 40_000 if loop == "deepagents" else 20_000
    billing.length = 6000
    assert submit(0, limits={"tokens": limit}).result(120) == DONE
    billing.length, billing.bill = 100_000, []
    run = submit(0, limits={"tokens": limit})
    assert kind_of_failure(run) == "quota"
    assert len(billing.bill) == 1 and billing.tokens <= limit
    assert_billed(run, billing)


def test_calls_bounds_its_tools_if_it_is_set(agency, billing, submit):
    run = submit(100, limits={"calls": 2})
    assert kind_of_failure(run) == "recursion"
    assert (len(agency.calls(run)), len(billing.bill)) == (2, 3)
    assert_billed(run, billing)


@pytest.mark.parametrize("library", ["langchain", "pydantic-ai"])
def test_a_tool_that_is_a_skill_is_not_repeated(agency, billing, library):
    step = {"skill": "with_journalled_tool", "with": {"library": library, "url": billing.url}}
    run = agency.submit(step, at="300ms")
    (agency.folder / f"kill-{run.id}-2").touch()
    assert run.result(120) == DONE
    assert [call.n for call in agency.calls(run)] == [0, 1, 2, 2, 3]
    assert len(billing.bill) == 5
