"""What runs cost Redis, whose one thread and whose memory are what all workers share."""

import time
from collections.abc import Iterator
from typing import Any

import redis

import stretto
from benchmarks.engines import PATIENCE
from benchmarks.engines.stretto import (
    FAN_OUT,
    connect,
    let_history_catch_up,
    sequence,
    start_workers,
)
from benchmarks.harness.errors import check
from benchmarks.harness.options import Options
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import progress
from benchmarks.harness.tables import Figure, Row, Table, duration

WAITING = {"steps": {"ask": "Well?", "timeout": "7d"}}


def run(options: Options) -> Iterator[Table]:
    many, long = options.size((2000, 1000), (20, 20))
    items = list(range(10 * long))
    cases: list[tuple[str, int, int, dict[str, Any], dict[str, Any], Any]] = [
        ("A run of 3 steps", many, 1, sequence(3), {"n": 0}, 3),
        ("A step of a long sequence", 5, long, sequence(long), {"n": 0}, long),
        ("An item of an `each`", 1, len(items), FAN_OUT, {"items": items}, sum(items) + len(items)),
        ("A run that waits for an answer", many, 1, WAITING, {}, None),
    ]
    rows: list[Row] = []
    for title, runs, units, flow, inputs, answer in cases:
        progress(f"Capacity: {title}")
        with Rig() as rig, redis.from_url(rig.redis.url) as server:
            start_workers(rig)
            client = connect(rig)
            _finish(client.submit(flow, inputs), answer)
            let_history_catch_up(rig)
            before = _usage(server)
            for one in [client.submit(flow, inputs) for _ in range(runs)]:
                _finish(one, answer)
            let_history_catch_up(rig)
            cpu, memory = (
                (b - a) / (runs * units) for a, b in zip(before, _usage(server), strict=True)
            )
        rows.append(
            {
                "Unit": title,
                "Redis's CPU": duration(cpu),
                "A second, on one core": Figure(f"{1 / cpu:,.0f}", 1 / cpu),
                "Memory": Figure(f"{memory:,.0f} B", memory),
            }
        )
    yield Table(
        "What one Redis can carry",
        rows,
        "CPU is the server's own, with the broker's traffic and the copy to history. The rate is"
        " its inverse, and was not reached: these cores run the workers too. An ended run keeps"
        " its memory for `retention`.",
    )


def _finish(run: stretto.Run, answer: Any) -> None:
    if answer is not None:
        check(f"Run {run.id}", run.result(PATIENCE), answer)
        return
    deadline = time.monotonic() + PATIENCE
    while not run.questions() and time.monotonic() < deadline:
        time.sleep(0.05)
    check(f"The questions of run {run.id}", len(run.questions()), 1)


def _usage(server: Any) -> tuple[float, float]:
    info = server.info()
    return info["used_cpu_sys"] + info["used_cpu_user"], info["used_memory_dataset"]
