"""What keeping logs adds to a step, against a worker that captures nothing."""

import statistics
from collections.abc import Iterator
from functools import partial

import stretto
from benchmarks.engines import PATIENCE
from benchmarks.engines.stretto import PLAIN, connect, sequence, start_workers, timed
from benchmarks.harness.errors import check
from benchmarks.harness.options import Options
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import Case, interleave
from benchmarks.harness.tables import Row, Table, duration, times
from benchmarks.skills import talking

#: By name, since importing it would change this process.
_UNCAPTURED = "benchmarks.skills.uncaptured"
#: Each kind of step's skill, and how many lines it says.
_STEPS = {
    "Silent": ("increment", 0),
    "Prints a line": ("printing", 1),
    "Logs a record": ("recording", 1),
}


def run(options: Options) -> Iterator[Table]:
    length = options.size(500, 20)

    def case(name: str, rig: Rig, skill: str, lines: int) -> Case:
        client = connect(rig)
        attempt = partial(timed, client, sequence(length, skill), {"n": 0}, length)
        return Case(name, attempt, partial(warm_up, client, skill, lines), rig.processes, length)

    def warm_up(client: stretto.Client, skill: str, lines: int) -> None:
        run = client.submit(sequence(length, skill), {"n": 0})
        run.result(PATIENCE)
        check(f"The lines kept of {skill}", len(run.logs()), lines * length)

    with Rig() as bare, Rig() as stock:
        start_workers(bare, PLAIN, talking.__name__, _UNCAPTURED)
        start_workers(stock, PLAIN, talking.__name__)
        pairs = {
            name: (case(f"{name}, off", bare, skill, 0), case(f"{name}, on", stock, skill, lines))
            for name, (skill, lines) in _STEPS.items()
        }
        interleave("Logs", [one for pair in pairs.values() for one in pair], options)
    yield Table(
        "The cost of keeping logs, per step",
        [_row(name, *pair) for name, pair in pairs.items()],
        f"From sequences of {length} steps. The ratio is the median of each round's.",
    )


def _row(name: str, off: Case, on: Case) -> Row:
    ratios = (kept / lost for kept, lost in zip(on.seconds, off.seconds, strict=False))
    return {
        "Step": name,
        "Capture off": duration(off.median / off.steps),
        "Capture on": duration(on.median / on.steps),
        "On against off": times(statistics.median(ratios)),
    }
