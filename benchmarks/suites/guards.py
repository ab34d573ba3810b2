"""What each guard adds to a step: a long sequence with the guard, against one without."""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import stretto
from benchmarks.engines.stretto import PLAIN, connect, sequence, start_workers, timed
from benchmarks.harness.options import Options
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import Case, interleave
from benchmarks.harness.tables import Row, Table, duration, timing
from benchmarks.skills import guarded, user_guard

PLENTY = 10**12
TENANT = "metered"
SETTINGS = f'[tenants.{TENANT}]\nquota = {{tokens = {PLENTY}, per = "1d"}}\n'


@dataclass(frozen=True)
class Trial:
    client: stretto.Client
    flow: dict[str, Any]
    tenant: str | None = None
    #: The same input every time, where others get one that no step has seen.
    repeated: bool = False


def run(options: Options) -> Iterator[Table]:
    length = options.size(500, 20)
    unseen = itertools.count(length, length)

    def attempt(trial: Trial) -> float:
        n = 0 if trial.repeated else next(unseen)
        grants = {"tenant": trial.tenant, "permissions": [guarded.PERMISSION]}
        return timed(trial.client, trial.flow, {"n": n}, n + length, **grants)

    with Rig() as stock, Rig() as custom:
        (stock.folder / "stretto.toml").write_text(SETTINGS)
        start_workers(stock, PLAIN, guarded.__name__)
        start_workers(custom, PLAIN, user_guard.__name__)
        processes = [*stock.processes, *custom.processes]
        cases = [
            Case(name, partial(attempt, trial), partial(attempt, trial), processes, length)
            for name, trial in _trials(connect(stock), connect(custom), length).items()
        ]
        interleave("Guards", cases, options)
    yield Table(
        "The cost of each guard, per step",
        [_row(case, cases[0]) for case in cases],
        f"From sequences of {length} steps. Audit and timeout are always on, so every row has them."
        " What a guard adds is the median of each round's difference from the first row, and can"
        " be below zero when it is less than the noise. The plan's row includes checking the plan.",
    )


def _trials(client: stretto.Client, custom: stretto.Client, length: int) -> dict[str, Trial]:
    steps = partial(sequence, length)
    plan = {"plan": "long_plan", "among": ["increment"], "with": {"length": length}}
    return {
        "Audit and timeout alone": Trial(client, steps()),
        "Permission": Trial(client, steps("permitted")),
        "Recursion, in a plan": Trial(client, {"steps": plan, "limits": {"calls": length}}),
        "Cache hit": Trial(client, steps("cached"), repeated=True),
        "Cache miss": Trial(client, steps("cached")),
        "Quota of a run": Trial(client, steps("metered") | {"limits": {"tokens": PLENTY}}),
        "Quota of a tenant": Trial(client, steps("metered"), tenant=TENANT),
        "Rate": Trial(client, steps("paced")),
        "Concurrency": Trial(client, steps("slotted")),
        "Breaker": Trial(client, steps("protected")),
        "A user's guard": Trial(custom, steps()),
    }


def _row(case: Case, plain: Case) -> Row:
    row = {"Guard": case.name, **timing([seconds / case.steps for seconds in case.seconds])}
    if case is not plain:
        pairs = zip(case.seconds, plain.seconds, strict=False)
        row["Adds"] = duration(statistics.median(a - b for a, b in pairs) / case.steps)
    return row
