"""The console's pages, from the request to the last byte, with many runs behind them."""

import random
import time
from collections.abc import Iterator
from contextlib import closing

import httpx
import redis

from benchmarks.engines import PATIENCE
from benchmarks.engines.stretto import FAN_OUT, connect, start_server, start_workers
from benchmarks.harness.errors import check
from benchmarks.harness.options import Options
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import progress, repeat
from benchmarks.harness.tables import Row, Table, duration, timing
from stretto.engine.archive.history.store import History
from stretto.engine.ledger.connection import key
from stretto.engine.ledger.reports import RunRecord

PAGE = 50
#: The runs span this many seconds.
_SPAN = 80_000
_RUNS_AT_ONCE = 5000
_NEVER = "tenant=tenant_0&workflow=flow_1&status=succeeded"


def run(options: Options) -> Iterator[Table]:
    runs, items = options.size(100_000, 3000), options.size(10_000, 200)
    yield Table(
        f"Listing {runs:,} runs",
        [row for database in ("SQLite", "PostgreSQL") for row in _lists(database, runs, options)],
        "Made-up runs that have ended, each both in history and in Redis, as during `retention`.",
    )
    yield Table(
        f"Showing a run of {items:,} items",
        _fan_out(items, options),
        "A first look reads the run's journal. A refresh reads only what is new.",
    )


def _lists(database: str, runs: int, options: Options) -> Iterator[Row]:
    with Rig() as rig:
        url = rig.postgres.url if database == "PostgreSQL" else f"sqlite:///{rig.folder}/history.db"
        rig.variables |= {"STRETTO_HISTORY_URL": url, "STRETTO_URL": rig.redis.url}
        progress(f"{database}: filling the history")
        _fill(rig, url, runs)
        browser = _serve(rig)
        for name, query, rows in [
            ("The newest", "", PAGE),
            ("Failed, which 5% are", "status=failed", PAGE),
            ("Running, which none is", "status=running", 0),
            ("A workflow with one run, the oldest", "workflow=rare", 1),
            ("A tenant, a workflow and a status that never meet", _NEVER, 0),
            ("A page from the middle", f"until={_SPAN // 2}s", PAGE),
        ]:

            def attempt(query: str = query, rows: int = rows) -> float:
                return _timed(browser, f"runs?{query}", '<tr id="run-', rows)

            attempt()
            yield {"Database": database, "Page": name, **timing(repeat(name, attempt, options))}


def _fan_out(items: int, options: Options) -> list[Row]:
    with Rig() as rig:
        start_workers(rig)
        client, browser = connect(rig), _serve(rig)
        warm, run = (client.submit(FAN_OUT, {"items": list(range(n))}) for n in (1, items))
        warm.result(PATIENCE), run.result(PATIENCE)
        browser.get(f"runs/{warm.id}?step=0").raise_for_status()

        def look(query: str = "") -> float:
            return _timed(browser, f"runs/{run.id}{query}", f">{items:,} of {items:,} done<", 1)

        return [
            {"Page": "The first look", "Median": duration(look()), "Rounds": 1},
            {"Page": "A refresh", **timing(repeat("A refresh", look, options))},
            {
                "Page": "One item's inputs, result and state",
                **timing(repeat("An item", lambda: look("?step=0/each[7]/0"), options)),
            },
        ]


def _serve(rig: Rig) -> httpx.Client:
    origin, key = start_server(rig)
    browser = httpx.Client(base_url=f"{origin}/console/", timeout=PATIENCE, trust_env=False)
    rig.enter_context(browser).post("sign-in", data={"key": key}, headers={"Origin": origin})
    return browser


def _timed(browser: httpx.Client, path: str, sign: str, times: int) -> float:
    began = time.monotonic()
    page = browser.get(path).raise_for_status().text
    seconds = time.monotonic() - began
    check(path, page.count(sign), times)
    return seconds


def _fill(rig: Rig, url: str, runs: int) -> None:
    chance, start = random.Random(0), time.time() - _SPAN
    with closing(History(url)) as history, redis.from_url(rig.redis.url) as ledger:
        ledger.hset(key("history"), "id", history.identity)
        for first in range(0, runs, _RUNS_AT_ONCE):
            numbers = range(first, min(first + _RUNS_AT_ONCE, runs))
            records = [_record(n, round(start + _SPAN * n / runs, 3), chance) for n in numbers]
            history.save(records, [])
            pipeline = ledger.pipeline(transaction=False)
            for one in records:
                created = round(one["created_at"] * 1000)
                times = {"created": created, "started": created, "ended": created + 1000}
                facts = {name: one[name] for name in ("tenant", "workflow", "status", "steps")}
                pipeline.hset(key("run", one["id"]), mapping={**facts, **times, "max_steps": 10})
                pipeline.zadd(key("runs"), {one["id"]: created})
                pipeline.zadd(key("expiring"), {one["id"]: created + 86_400_000})
            pipeline.execute()


def _record(number: int, created: float, chance: random.Random) -> RunRecord:
    return RunRecord(
        id=f"{chance.getrandbits(128):032x}",
        tenant=f"tenant_{number % 2}",
        workflow=f"flow_{number % 10}" if number else "rare",
        version=None,
        key=None,
        parent=None,
        status="failed" if chance.random() < 0.05 else "succeeded",
        created_at=created,
        started_at=created,
        ended_at=created + 1,
        output='"done"',
        error=None,
        tokens=0,
        usd=0,
        steps=3,
        repairs=0,
    )
