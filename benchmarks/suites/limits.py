"""What the largest inputs do to Redis, whose one thread and whose memory all runs share."""

import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import redis

import stretto
from benchmarks import shapes
from benchmarks.engines import PATIENCE
from benchmarks.engines.stretto import FAN_OUT, burst, connect, sequence, start_workers, timed
from benchmarks.harness import usage
from benchmarks.harness.errors import check
from benchmarks.harness.options import Options
from benchmarks.harness.processes import wait_for
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import progress
from benchmarks.harness.tables import Figure, Row, Table, duration, megabytes
from stretto.engine.ledger.connection import key

MAXMEMORY = 512_000_000
QUICK_SIZE = 20
#: Seconds. Shorter calls are not logged, since the log itself would add to Redis's memory.
SLOW = 0.0005
SLEEP = {"sleep": "1d"}

#: Given a client, Redis and a size, it does the work, checks it, and returns its seconds.
Work = Callable[[stretto.Client, Any, int], float]


@dataclass(frozen=True)
class Input:
    work: Work
    size: int
    #: Zero is no cap.
    maxmemory: int = 0
    #: Seconds. Short, so that leaving Redis is soon seen, unless results must wait to be read.
    retention: int = 1
    skills: tuple[str, ...] = shapes.SKILLS


def run(options: Options) -> Iterator[Table]:
    capped = f"`each` over {{:,}} items, with `maxmemory` at {megabytes(MAXMEMORY)}"
    inputs = {
        "`each` appends {:,} results of 9 kB, and a step reads them": Input(_appended, 10_000),
        "`each` over {:,} items of 9 kB": Input(_large_items, 10_000),
        "`each` with {:,} unread results of 60 kB": Input(_unread, 2000),
        "A value of {:,} kB, just under the limit": Input(
            _shape(partial(shapes.large_value, steps=1)), 104_857
        ),
        "{:,} kB through 10 steps": Input(_shape(shapes.large_value), 50_000),
        "A `dag` chain with {:,} unread results of 200 kB": Input(_shape(shapes.dag_unread), 80),
        "A `dag` of {:,} steps side by side": Input(_shape(shapes.dag_wide), 9990),
        "A function's `gather` of {:,}": Input(_shape(shapes.fan_out, shapes.FUNCTION), 100_000),
        "A run with {:,} graph threads": Input(
            _shape(shapes.graphs), 5000, skills=(*shapes.SKILLS, shapes.GRAPHS)
        ),
        "{:,} runs at once": Input(
            lambda client, _, runs: burst(client, sequence(3), runs),
            20_000,
            retention=options.size(60, 1),
        ),
        "Cancelling {:,} `sleep`s": Input(partial(_cancel_waiting, SLEEP), 100_000),
        "Cancelling {:,} questions": Input(
            partial(_cancel_waiting, {"ask": "Well?", "timeout": "1d"}), 10_000
        ),
        "Cancelling {:,} child runs": Input(partial(_cancel_waiting, {"call": "sleeper"}), 10_000),
        "Retrying a run of {:,} items from history": Input(_retry, 100_000),
        f"{capped}, to its end": Input(_most_items, 1_000_000, MAXMEMORY),
        f"{capped}, cancelled halfway": Input(_cancel_halfway, 1_000_000, MAXMEMORY),
    }
    titled = {
        title.format(options.size(one.size, QUICK_SIZE)): one for title, one in inputs.items()
    }
    yield Table(
        "The largest inputs",
        [_measure(*case, options) for case in options.chosen(titled).items()],
        "Each row is one round, on a new Redis and worker, watched until its runs have left Redis."
        " Memory is the peak resident size. The time of a cancel or a retry is from that request.",
    )


def _measure(title: str, given: Input, options: Options) -> Row:
    progress(f"Limits: {title}")
    with Rig() as rig, redis.from_url(rig.redis.url) as server:
        rig.variables["STRETTO_RETENTION"] = f"{given.retention}s"
        server.config_set("maxmemory", given.maxmemory)
        workers, client = start_workers(rig, *given.skills), connect(rig)
        server.config_set("slowlog-log-slower-than", round(SLOW * 1e6))
        server.config_set("slowlog-max-len", 10**6)
        server.slowlog_reset()
        seconds = given.work(client, server, options.size(given.size, QUICK_SIZE))
        _let_runs_leave(server)
        usage.settle(rig.processes)
        row: Row = {
            "Input": title,
            "Time": duration(seconds),
            "Redis's peak memory": megabytes(usage.largest_process([rig.redis.process])),
            "Largest worker process": megabytes(usage.largest_process(workers)),
        }
        longest = longest_calls(server)[:8]
    progress("The longest calls: " + ", ".join(f"{name} {took}" for took, name in longest))
    took, name = longest[0] if longest else (Figure(f"under {duration(SLOW)}", SLOW), "")
    return {**row, "Longest Redis call": took, "Which": name}


def longest_calls(server: Any) -> list[tuple[Figure, str]]:
    calls = sorted(server.slowlog_get(-1), key=lambda call: -call["duration"])
    return [(duration(call["duration"] / 1e6), _name(call["command"])) for call in calls]


def _name(command: bytes) -> str:
    """The ledger's operation, or else the Redis command."""
    operation = re.search(rb'\{"op":"(\w+)"', command)
    return f"`{(operation[1] if operation else command.split()[0]).decode()}`"


def _let_runs_leave(server: Any) -> None:
    indexes = key("unarchived"), key("expiring")
    wait_for(lambda: not server.exists(*indexes), "ended runs to leave Redis", PATIENCE)


def _shape(shape: Callable[[int], shapes.Forms], form: str = shapes.FILE) -> Work:
    return lambda client, _, size: shape(size)[form](client)


def _most_items(client: stretto.Client, _: Any, count: int) -> float:
    """The sum is one step more than the default limit allows."""
    flow = FAN_OUT | {"limits": {"steps": count + 1}}
    return timed(client, flow, {"items": list(range(count))}, sum(range(count + 1)))


def _appended(client: stretto.Client, _: Any, count: int) -> float:
    fan_out = {"each": "items", "do": {"skill": "noise", "as": "texts"}}
    flow = {"state": {"texts": "append"}, "steps": [fan_out, {"skill": "lengths"}]}
    return timed(client, flow, {"items": list(range(count)), "size": 9000}, 9000 * count)


def _large_items(client: stretto.Client, _: Any, count: int) -> float:
    flow = shapes.each({"skill": "length", "with": {"text": "${item}"}})
    items = [secrets.token_hex(4500) for _ in range(count)]
    return timed(client, flow, {"items": items}, 9000 * count)


def _unread(client: stretto.Client, _: Any, count: int) -> float:
    flow = {"steps": [{"each": "items", "do": {"skill": "noise"}}, shapes.INCREMENT]}
    return timed(client, flow, {"items": list(range(count)), "size": 60_000, "n": 0}, 1)


def _cancel_waiting(step: shapes.Flow, client: stretto.Client, server: Any, count: int) -> float:
    client.deploy({"name": "sleeper", "steps": SLEEP})
    run = client.submit({"steps": {"each": "items", "do": step}}, {"items": list(range(count))})
    wait_for(lambda: server.zcard(key("timers")) == count, "every item to wait", PATIENCE)
    seconds = _cancel(run)
    check("Counting the timers that are left", server.zcard(key("timers")), 0)
    return seconds


def _cancel_halfway(client: stretto.Client, _: Any, count: int) -> float:
    # The sleep keeps even a small run from ending first.
    flow = {"steps": [*FAN_OUT["steps"], SLEEP]}
    run = client.submit(flow, {"items": list(range(count))})
    wait_for(lambda: run.info().usage.steps >= count // 2, "half the items", PATIENCE, every=0.2)
    return _cancel(run)


def _cancel(run: stretto.Run) -> float:
    began = time.monotonic()
    check(f"Cancelling run {run.id}", run.cancel(), True)
    check(f"Run {run.id}", _end(run), "cancelled")
    return time.monotonic() - began


def _retry(client: stretto.Client, server: Any, count: int) -> float:
    flow = shapes.each(shapes.INCREMENT | shapes.ON_ITEM, then="total_when_retried")
    run = client.submit(flow, {"items": list(range(count))})
    check(f"Run {run.id}", _end(run), "failed")
    _let_runs_leave(server)
    check(f"Looking for run {run.id} in Redis", server.exists(key("run", run.id)), 0)
    began = time.monotonic()
    check(f"The retry of run {run.id}", run.retry().result(PATIENCE), sum(range(count + 1)))
    return time.monotonic() - began


def _end(run: stretto.Run) -> str:
    with suppress(stretto.RunFailed, stretto.RunCancelled):
        run.result(PATIENCE)
    return run.status()
