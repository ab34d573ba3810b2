"""Whether cost grows in step with size, for the workflows that users write."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import redis

import stretto
from benchmarks import shapes
from benchmarks.engines.stretto import LINGER, connect, sequence, start_server, start_workers, timed
from benchmarks.harness import usage
from benchmarks.harness.options import Options
from benchmarks.harness.processes import wait_for
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import Case, interleave, progress
from benchmarks.harness.tables import Row, Table, duration, times, timing
from stretto.engine.ledger.connection import key

#: Runs at N are short, and so noisy. One at 10 N is long enough alone.
SMALL_ROUNDS = 3


@dataclass(frozen=True)
class Growing:
    shape: Callable[[int], shapes.Forms]
    size: int
    unit: str


DAG_CHAIN = "`dag`: a chain"
WORKLOADS = {
    "A sequence": Growing(shapes.in_sequence, 300, "steps"),
    DAG_CHAIN: Growing(shapes.dag_chain, 300, "steps"),
    "`dag`: wide": Growing(shapes.dag_wide, 100, "steps"),
    "`dag`: diamonds": Growing(shapes.dag_diamonds, 30, "diamonds"),
    "`dag`: diamonds with `join: 2`": Growing(partial(shapes.dag_diamonds, join=2), 30, "diamonds"),
    "`dag`: a cycle of 2 steps": Growing(shapes.dag_cycle, 100, "turns"),
    "`dag`: unread results of 200 kB": Growing(shapes.dag_unread, 20, "steps"),
    "Fan-out: 1 step": Growing(shapes.fan_out, 1000, "items"),
    "Fan-out: 3 steps": Growing(shapes.several_steps, 100, "items"),
    "Fan-out: a child run": Growing(shapes.children, 50, "items"),
    "Fan-out: a budget, a rate and a slot": Growing(shapes.guards, 50, "items"),
    "Fan-out: `${size(items)}`": Growing(shapes.size_in_body, 500, "items"),
    "Fan-out: a graph": Growing(shapes.graphs, 20, "items"),
    "`while: index < N`, appending": Growing(shapes.loop, 300, "turns"),
    "`while: size(acc) < N`, appending": Growing(
        partial(shapes.loop, counter="size(acc)"), 300, "turns"
    ),
    "A graph that loops": Growing(shapes.graph_rounds, 100, "rounds"),
    "A graph's conversation": Growing(shapes.conversation, 20, "turns"),
    "Signals, each followed by a step": Growing(shapes.signals, 50, "signals"),
    "A value through 10 steps": Growing(shapes.large_value, 1000, "kB"),
    "Deploys of new names": Growing(shapes.deploys, 100, "deploys"),
    "Deploys of one name": Growing(partial(shapes.deploys, one_name=True), 100, "deploys"),
}


def run(options: Options) -> Iterator[Table]:
    workloads = options.chosen(WORKLOADS)
    with Rig() as rig:
        start_workers(rig, *shapes.SKILLS, shapes.GRAPHS)
        direct, remote = connect(rig), connect(rig, *start_server(rig))
        direct.deploy({"name": "file_child", **sequence(1)})
        yield Table(
            "Growth",
            [
                row
                for title, workload in workloads.items()
                for row in _rows(title, workload, rig, direct, remote, options)
            ],
            "Time per unit is at 10 N. A ratio is of 10 N to N, so 10× is linear. CPU is that of"
            " the client, the worker, Redis and the server, up to the end of copying to history.",
        )
        if DAG_CHAIN in workloads:
            yield _dag_against_sequence(rig, direct, options)


def _rows(
    title: str,
    workload: Growing,
    rig: Rig,
    direct: stretto.Client,
    remote: stretto.Client,
    options: Options,
) -> Iterator[Row]:
    size = options.size(workload.size, 2)

    def cost(form: str, client: stretto.Client, size: int, rounds: int) -> tuple[float, float]:
        """The time and the CPU of one round."""
        attempts = [workload.shape(size)[form] for _ in range(rounds)]
        before = _cpu(rig)
        seconds = statistics.median(attempt(client) for attempt in attempts)
        if not options.quick:
            _wait_for_history(rig)
        usage.settle(rig.processes)
        cpu = (_cpu(rig) - before) / rounds
        progress(f"{title}, {form}, {size:,}: {duration(seconds)}, and {duration(cpu)} of CPU")
        return seconds, cpu

    for form, warm_up in workload.shape(size // 2).items():
        warm_up(direct)
        row: Row = {"Workload": title, "Form": form, "N": f"{size:,} {workload.unit}"}
        for way, client in {"": direct, ", HTTP": remote}.items():
            small, small_cpu = cost(form, client, size, min(SMALL_ROUNDS, options.rounds))
            large, large_cpu = cost(form, client, 10 * size, 1)
            row = {
                **row,
                f"Per unit{way}": duration(large / (10 * size)),
                f"Time{way}": times(large / small),
                f"CPU{way}": times(large_cpu / small_cpu),
            }
        yield row


def _wait_for_history(rig: Rig) -> None:
    """No longer than it takes, since a fixed `LINGER` after every run would add minutes."""
    with redis.from_url(rig.redis.url) as server:
        wait_for(lambda: not server.exists(key("unarchived")), "the copy to history")


def _cpu(rig: Rig) -> float:
    return time.process_time() + usage.cpu_seconds(rig.processes)


def _dag_against_sequence(rig: Rig, client: stretto.Client, options: Options) -> Table:
    length = options.size(3000, 20)
    flows = {
        f"A sequence of {length:,}": sequence(length),
        f"A `dag` chain of {length:,}": shapes.chain([shapes.INCREMENT] * length),
    }
    cases = []
    for name, flow in flows.items():
        attempt = partial(timed, client, flow, {"n": 0}, length)
        cases.append(Case(name, attempt, attempt, rig.processes, length, LINGER))
    title = "A `dag` against a sequence"
    interleave(title, cases, options)
    rows = [
        {
            "Workload": case.name,
            **timing(case.seconds),
            "Time against the sequence": times(case.median / cases[0].median),
        }
        for case in cases
    ]
    return Table(title, rows, "Both have run before, so the worker has parsed them.")
