"""`client.runs()` among a million runs, under each kind of filter, and bulk actions."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from typing import Any

import psycopg
import redis

from benchmarks.engines import PATIENCE
from benchmarks.engines.stretto import connect, start_workers
from benchmarks.harness import usage
from benchmarks.harness.errors import check
from benchmarks.harness.options import Options
from benchmarks.harness.processes import wait_for
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import progress, repeat
from benchmarks.harness.tables import Figure, Row, Table, duration
from stretto import BulkResult, Client
from stretto.compose.labels import MAX_LABELS
from stretto.engine.archive.history.store import History
from stretto.engine.ledger.connection import key
from stretto.engine.ledger.records import millis
from stretto.engine.ledger.reports import RunRecord

PAGE = 50
SPAN = timedelta(days=100)
_RUNS_AT_ONCE = 5000
_VACUUMED = 0.98
_SLOW_CALLS = 100_000
_EU, _US = {"region": "eu"}, {"region": "us"}
#: How many labels every run has: those that the cases look for.
_FEW_LABELS = 3

#: The filters, and how many runs the page has.
CASES: dict[str, tuple[dict[str, Any], int]] = {
    "None": ({}, PAGE),
    "Ten days in the middle": ({"since": SPAN / 2, "until": SPAN / 2 - timedelta(days=10)}, PAGE),
    "Failed, which 5% are": ({"status": "failed"}, PAGE),
    "A tenant with one run, the oldest": ({"tenant": "rare", "status": "succeeded"}, 1),
    "A label with one run, the oldest": ({"labels": {"customer": "rare"}}, 1),
    "A label that half have": ({"labels": _EU}, PAGE),
    "That, and another that they have": ({"labels": _EU | {"plan": "free"}}, PAGE),
    "The first, and the rare label": ({"labels": _EU | {"customer": "rare"}}, 1),
    "The first, and the rare tenant": ({"labels": _EU, "tenant": "rare"}, 1),
    "A key": ({"tenant": "tenant_1", "key": "Order-1"}, 1),
    "Part of the oldest run's key": ({"key_contains": "order-0"}, 1),
    "That, and a common label": ({"key_contains": "order-0", "labels": _EU}, 1),
    "Attention, which 100 need": ({"attention": True}, PAGE),
    "Never both: a tenant and a workflow": ({"tenant": "tenant_0", "workflow": "flow_1"}, 0),
    "Never both: a tenant and a status": ({"tenant": "tenant_0", "status": "failed"}, 0),
    "Never both: a tenant and a label": ({"tenant": "tenant_0", "labels": _US}, 0),
    "Never both: two labels": ({"labels": _US | {"plan": "free"}}, 0),
}
LIVE_CASES: dict[str, tuple[dict[str, Any], int]] = {
    "None": ({}, PAGE),
    "A label that all have": ({"labels": _EU}, PAGE),
    "A label with one run, the oldest": ({"labels": {"customer": 0}}, 1),
    "Part of the oldest run's key": ({"key_contains": "order-0"}, 1),
    "Failed, which none is": ({"status": "failed"}, 0),
    "Running, which none is": ({"status": "running"}, 0),
}


def run(options: Options) -> Iterator[Table]:
    yield _finding(options.size(1_000_000, 6000), _FEW_LABELS, options)
    # Fewer, since each label is a row to store. A search takes time in proportion to the runs.
    yield _finding(options.size(200_000, 1500), MAX_LABELS, options)
    live = options.size(100_000, 300)
    yield Table(
        f"Finding among {live:,} waiting runs",
        [{"Filter": case, "Median": time} for case, time in _among_live(live, options)],
        "They are all in Redis, and each has a key and two labels.",
    )
    many = options.size(10_000, 300)
    yield Table(
        f"Acting on {many:,} runs",
        list(_in_bulk(many)),
        "From one client, beside a worker. The longest call is the most that Redis was held up.",
    )


def _finding(runs: int, labels: int, options: Options) -> Table:
    databases = ("SQLite", "PostgreSQL")
    times = {name: dict(_measure(name, runs, labels, options)) for name in databases}
    return Table(
        f"Finding among {runs:,} runs with {labels} labels each",
        [{"Filter": case, **{name: one[case] for name, one in times.items()}} for case in CASES],
        f"The median for a page of {PAGE}. The runs are made up, and each has a key. "
        'In the rows that begin "Never both", each filter alone fits from 5% to half of them.',
    )


def _among_live(runs: int, options: Options) -> Iterator[tuple[str, Figure]]:
    with Rig() as rig:
        start_workers(rig)
        client = connect(rig)
        progress(f"Starting {runs:,} runs")
        for number in range(runs):
            labels = {"customer": str(number), **_EU}
            client.submit({"steps": [{"sleep": "1h"}]}, key=f"Order-{number}", labels=labels)
        wait_for(lambda: not client.runs(status="queued", limit=1), "the runs to start")
        usage.settle(rig.processes)
        yield from _timed(client, LIVE_CASES, options)


def _in_bulk(many: int) -> Iterator[Row]:
    with Rig() as rig, redis.from_url(rig.redis.url) as ledger:
        start_workers(rig)
        client = connect(rig)
        for _ in range(many):
            client.submit({"steps": [{"sleep": "1h"}]}, labels=_EU)
        runs = client.matching(labels=_EU)
        ledger.config_set("slowlog-log-slower-than", 200)  # Microseconds.
        ledger.config_set("slowlog-max-len", _SLOW_CALLS)

        def measure(name: str, act: Callable[[], BulkResult]) -> Row:
            progress(f"{name}: {many:,} runs")
            ledger.slowlog_reset()
            began = time.monotonic()
            check(name, act().done, many)
            seconds = time.monotonic() - began
            longest = max((one["duration"] for one in ledger.slowlog_get(_SLOW_CALLS)), default=0)
            return {
                "Action": name,
                "Time": duration(seconds),
                "Longest call": duration(longest / 1e6),
            }

        def wait_for_their_ends() -> None:
            deadline = time.monotonic() + PATIENCE
            while (going := runs.cancel(dry_run=True).matched) and time.monotonic() < deadline:
                time.sleep(1)
            check("The runs that are going", going, 0)

        yield measure("Cancel", runs.cancel)
        wait_for_their_ends()
        yield measure("Retry", runs.retry)
        runs.cancel()
        wait_for_their_ends()
        yield measure("Delete", runs.delete)


def _measure(
    database: str, runs: int, labels: int, options: Options
) -> Iterator[tuple[str, Figure]]:
    with Rig() as rig:
        url = rig.postgres.url if database == "PostgreSQL" else f"sqlite:///{rig.folder}/history.db"
        (rig.folder / "stretto.toml").write_text(f'history_url = "{url}"')
        progress(f"{database}: filling the history")
        with redis.from_url(rig.redis.url) as ledger:
            ledger.zadd(key("attention"), fill(url, runs, labels))
        yield from _timed(connect(rig), CASES, options)


def _vacuum(url: str) -> None:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CHECKPOINT")  # Or the vacuum passes over the newest rows.
        connection.execute("VACUUM ANALYZE")


def _timed(
    client: Client, cases: dict[str, tuple[dict[str, Any], int]], options: Options
) -> Iterator[tuple[str, Figure]]:
    for name, (filters, rows) in cases.items():

        def attempt(filters: dict[str, Any] = filters, rows: int = rows) -> float:
            began = time.monotonic()
            check(f"The runs with {filters}", len(client.runs(**filters, limit=PAGE)), rows)
            return time.monotonic() - began

        attempt()
        seconds = sorted(repeat(name, attempt, options))
        yield name, duration(seconds[len(seconds) // 2])


def fill(url: str, runs: int, labels: int) -> dict[str, int]:
    """Return a hundred of the runs: by ID, when each was submitted, in milliseconds."""
    chance, span, some = random.Random(0), SPAN.total_seconds(), {}
    start = time.time() - span
    # Autovacuum leaves up to so many of the newest rows, which makes PostgreSQL slower.
    firsts = range(0, runs, _RUNS_AT_ONCE)
    unvacuumed = firsts[int(len(firsts) * _VACUUMED)]
    with closing(History(url)) as history:
        for first in firsts:
            if first == unvacuumed and url.startswith("postgres"):
                _vacuum(url)
            numbers = range(first, min(first + _RUNS_AT_ONCE, runs))
            times = {n: round(start + span * n / runs, 3) for n in numbers}
            records = {n: _record(n, created, labels, chance) for n, created in times.items()}
            history.save(list(records.values()), [])
            chosen = (one for n, one in records.items() if n % (runs // 100) == 0)
            some |= {one["id"]: millis(one["created_at"]) for one in chosen}
    return some


def _record(number: int, created: float, labels: int, chance: random.Random) -> RunRecord:
    odd = number % 2
    return RunRecord(
        id=f"{chance.getrandbits(128):032x}",
        tenant=f"tenant_{odd}" if number else "rare",
        workflow=f"flow_{odd}",
        version=None,
        key=f"Order-{number}",
        parent=None,
        status="failed" if odd and chance.random() < 0.1 else "succeeded",
        created_at=created,
        started_at=created,
        ended_at=created + 1,
        output='"done"',
        error=None,
        tokens=0,
        usd=0,
        steps=3,
        repairs=0,
        labels={
            "customer": str(chance.randrange(50_000)) if number else "rare",
            "region": "us" if odd else "eu",
            "plan": "paid" if odd else "free",
            # From labels that every run has to labels that hardly two share.
            **{
                f"more_{n}": str(chance.randrange(2 ** (n // 2)))
                for n in range(labels - _FEW_LABELS)
            },
        },
    )
