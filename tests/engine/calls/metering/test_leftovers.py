"""What a skill leaves running cannot spend past its budget."""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import httpx
import openai
import pytest

from tests.support.billing import GPT, HELLO, KEY


class Latecomer:
    """Sends a request once it is told that its step is over."""

    def __init__(self, url):
        self._options = {"base_url": url, "api_key": KEY, "max_retries": 0}
        self._go, self._error = threading.Event(), Future()

    def send(self):
        self._go.wait(30)
        try:
            with openai.OpenAI(**self._options) as client:
                client.chat.completions.create(model=GPT, messages=HELLO)
        except Exception as error:
            self._error.set_result(error.__cause__ or error)
        else:
            self._error.set_result(None)

    async def asend(self):
        await asyncio.to_thread(self._go.wait, 30)
        try:
            async with openai.AsyncOpenAI(**self._options) as client:
                await client.chat.completions.create(model=GPT, messages=HELLO)
        except Exception as error:
            self._error.set_result(error.__cause__ or error)
        else:
            self._error.set_result(None)

    def error(self):
        self._go.set()
        return self._error.result(30)


async def fail():
    raise ValueError("no")


def leaving(way, late):
    async def sibling():
        await asyncio.gather(late.asend(), fail())

    async def sibling_on_a_thread():
        await asyncio.gather(asyncio.to_thread(late.send), fail())

    async def task():
        late.task = asyncio.create_task(late.asend())

    def pool():
        (executor := ThreadPoolExecutor(1)).submit(late.send)
        executor.shutdown(wait=False)

    def thread():
        threading.Thread(target=late.send).start()

    return locals()[way]


@pytest.mark.parametrize("way", ["sibling", "sibling_on_a_thread", "task", "pool", "thread"])
def test_its_request_is_not_sent_and_it_is_told_why(run, billing, caplog, way):
    run(leaving(way, late := Latecomer(billing.url)), limits={"usd": 1})
    error = late.error()
    assert billing.bill == []
    assert error.kind == "quota" and "metering.late" in caplog.text


@pytest.mark.parametrize(
    ("options", "limits"), [({}, {}), ({"metered": False}, {"usd": 1})], ids=["no limit", "opt-out"]
)
def test_it_is_sent_where_there_is_no_budget_to_keep(run, billing, options, limits):
    run(leaving("task", late := Latecomer(billing.url)), options, limits=limits)
    assert (late.error(), len(billing.bill)) == (None, 1)


def test_a_task_that_asks_no_model_goes_on(run, billing):
    go, status = threading.Event(), Future()

    async def report():
        await asyncio.to_thread(go.wait, 30)
        async with httpx.AsyncClient() as client:
            reply = await client.post(f"{billing.url}/telemetry/messages", json={"messages": []})
        status.set_result(reply.status_code)

    async def job():
        job.task = asyncio.create_task(report())

    assert run(job, limits={"usd": 1}).status() == "succeeded"
    billing.statuses.append(202)
    go.set()
    assert status.result(30) == 202
