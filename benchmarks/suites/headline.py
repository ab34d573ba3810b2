"""The five workloads on every engine, and the targets that Stretto is held to."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from importlib import import_module

from benchmarks import workloads
from benchmarks.engines import ENGINES
from benchmarks.harness.options import Options
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import Case, interleave, progress
from benchmarks.harness.tables import Row, Table, duration, megabytes, times, timing
from benchmarks.workloads import Workload

CELERY = ("celery", "celery-tuned")
#: For each workload: the peers, of which the fastest counts, and the least speed against it.
TARGETS: dict[str, list[tuple[tuple[str, ...], float]]] = {
    "short": [(CELERY, 2.5)],
    "long": [(CELERY, 20), (("bare",), 1 / 4)],
    "each": [(CELERY, 8)],
    "burst": [(CELERY, 1.5), (("dbos",), 1)],
    "waits": [(CELERY, 1), (("dbos",), 1)],
}


def run(options: Options) -> Iterator[Table]:
    judged: list[Row] = []
    for name in options.workloads:
        workload = options.size(workloads.FULL, workloads.QUICK)[name]
        # The bare calls are a yardstick for one workload, and no engine.
        engines = [engine for engine in options.engines if engine != "bare" or name == "long"]
        if engines:
            cases = _measure(workload, engines, options)
            judged += verdicts(name, workload, cases, options)
            yield _table(workload, cases, options)
    if judged:
        yield Table("Targets", judged, "Each is a ratio of medians from the tables above.")


def _measure(workload: Workload, engines: list[str], options: Options) -> dict[str, Case]:
    """On new servers and workers, so that one workload leaves nothing to the next."""
    progress(f"{workload.title}: starting {', '.join(engines)}")
    with ExitStack() as stack:
        rigs = {name: stack.enter_context(Rig()) for name in engines}
        if "bare" in rigs and "stretto" in rigs:
            rigs["bare"].borrow_redis(rigs["stretto"])
        cases = {name: _deploy(name, rig, workload) for name, rig in rigs.items()}
        interleave(workload.title, list(cases.values()), options)
        for rig in rigs.values():
            for proof in rig.proofs:
                proof()
    return cases


def _deploy(name: str, rig: Rig, workload: Workload) -> Case:
    engine = ENGINES[name]
    module = import_module(f"benchmarks.engines.{engine.module}")
    clients = module.deploy(rig, engine, workload)
    return Case(
        engine.label,
        attempt=partial(clients.time, workload),
        warm_up=partial(clients.time, workload.warm_up()),
        processes=rig.processes,
        steps=workload.steps,
        linger=getattr(module, "LINGER", 0),
    )


def _fastest(cases: Mapping[str, Case], names: tuple[str, ...]) -> Case | None:
    present = (cases[name] for name in names if name in cases)
    return min(present, key=lambda case: case.median, default=None)


def _table(workload: Workload, cases: Mapping[str, Case], options: Options) -> Table:
    celery = _fastest(cases, CELERY)
    rows: list[Row] = [
        {
            "Engine": case.name,
            **timing(case.seconds),
            "CPU per step": duration(case.cpu_per_step),
            "Peak memory": megabytes(case.peak_memory),
            **({"Speed against Celery": times(celery.median / case.median)} if celery else {}),
        }
        for case in cases.values()
    ]
    idle = sum(case.idle_cpu for case in cases.values())
    elapsed = sum(case.elapsed for case in cases.values())
    notes = [
        "CPU and memory are those of the client, the workers, the server and any events consumer.",
        f"The engines that were waiting their turn used {idle / elapsed:.1%} of one core.",
    ]
    if celery:
        notes.append(f"Speed is against the faster raw Celery without events: {celery.name}.")
    if workload.repeats > 1:
        notes.append(f"A round is the median of {workload.repeats} runs, one after another.")
    if workload.wait:
        notes.append(f"The floor is {duration(workload.length * workload.wait)}.")
    if any(len(case.seconds) < options.rounds for case in cases.values()):
        notes.append(f"An engine got no more rounds once they had taken {options.budget:g} s.")
    return Table(workload.title, rows, " ".join(notes))


def verdicts(
    name: str, workload: Workload, cases: Mapping[str, Case], options: Options
) -> Iterator[Row]:
    for peers, least in TARGETS[name]:
        if "stretto" not in cases or not (peer := _fastest(cases, peers)):
            continue
        speed = peer.median / cases["stretto"].median
        if least < 1:
            target, measured = f"at most {1 / least:g}× the time", times(1 / speed)
        else:
            target, measured = "faster" if least == 1 else f"{least:g}× as fast", times(speed)
        yield {
            "Workload": workload.title,
            "Against": peer.name,
            "Target": target,
            "Measured": measured,
            "Verdict": options.verdict(speed >= least),
        }
