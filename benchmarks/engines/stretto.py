"""Stretto as it comes: history and guards are on, and nothing is set but the URL."""

import os
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import chdir
from pathlib import Path
from subprocess import PIPE
from typing import Any

import stretto
from benchmarks.engines import PATIENCE, PROCESSES, THREADS, Engine, monitor
from benchmarks.engines.clients import Clients
from benchmarks.harness import usage
from benchmarks.harness.errors import check
from benchmarks.harness.processes import ROOT, Process
from benchmarks.harness.rig import Rig
from benchmarks.harness.servers import HOST, free_port
from benchmarks.workloads import Workload

#: An idle worker copies ended runs to history within a second. A round waits, to count that cost.
LINGER = 1.1

PLAIN = "benchmarks.skills.plain"
FAN_OUT = {
    "steps": [
        {"each": "items", "item": "n", "do": {"skill": "increment"}, "as": "numbers"},
        {"skill": "total"},
    ]
}


def sequence(
    length: int, skill: str = "increment", key: str = "n", **arguments: Any
) -> dict[str, Any]:
    """Each step takes `key` from the state, and writes it back."""
    step = {"skill": skill, "as": key} | ({"with": arguments} if arguments else {})
    return {"steps": [dict(step) for _ in range(length)]}


def start_workers(
    rig: Rig,
    *skills: str,
    pool: str = "default",
    slots: int = PROCESSES,
    count: int = 1,
    url: str = "",
) -> list[Process]:
    rig.variables["STRETTO_URL"] = url or rig.redis.url
    flags = [f"--skills={module}" for module in skills or [PLAIN]]
    command = ("-m", "stretto.ops.cli", "worker", *flags, "--pool", pool, "-c", str(slots))
    workers = [rig.python("worker", *command) for _ in range(count)]
    for worker in workers:
        worker.expect(r"\bready\b")
    return workers


def start_server(rig: Rig) -> tuple[str, str]:
    """The URL of a new API and console, and its admin key."""
    port, key = free_port(), secrets.token_hex()
    rig.variables["STRETTO_API_KEY"] = key
    rig.python("serve", "-m", "stretto.ops.cli", "serve", "--port", str(port)).expect(r"\bready\b")
    return f"http://{HOST}:{port}", key


def connect(rig: Rig, url: str = "", key: str | None = None) -> stretto.Client:
    """A client in this process, which reads no settings but those of the rig's folder."""
    with chdir(rig.folder):
        return rig.enter_context(stretto.Client(url or rig.redis.url, api_key=key))


def timed(
    client: stretto.Client,
    flow: dict[str, Any] | Callable[..., Awaitable[Any]],
    inputs: dict[str, Any],
    answer: object,
    **options: Any,
) -> float:
    """Seconds from submitting one run to its result. Raises `WrongResult`."""
    began = time.monotonic()
    run = client.submit(flow, inputs, **options)
    result = run.result(PATIENCE)
    seconds = time.monotonic() - began
    check(f"Run {run.id}", result, answer)
    return seconds


def burst(client: stretto.Client, flow: dict[str, Any], count: int) -> float:
    """Seconds for so many runs at once, of a `sequence` in which each step adds one."""
    began = time.monotonic()
    runs = [client.submit(flow, {"n": n}) for n in range(count)]
    results = [run.result(PATIENCE) for run in runs]
    seconds = time.monotonic() - began
    check("Runs at once", results, [n + len(flow["steps"]) for n in range(count)])
    return seconds


def let_history_catch_up(rig: Rig) -> None:
    time.sleep(LINGER)
    usage.settle(rig.processes)


def use_checkout(rig: Rig, checkout: Path) -> None:
    """The rig's processes take Stretto from there, and still the benchmarks from here."""
    package, links = checkout.resolve() / "stretto", rig.folder / "checkout"
    links.mkdir()
    (links / "stretto").symlink_to(package)
    rig.variables["PYTHONPATH"] = os.pathsep.join(map(str, (links, ROOT)))
    probe = rig.python("probe", "-c", "import stretto; print(*stretto.__path__)", stdout=PIPE)
    imported, _ = probe.popen.communicate()
    probe.finish()
    check("Importing the other checkout", Path(imported.strip()).resolve(), package.resolve())


def deploy(
    rig: Rig, engine: Engine, workload: Workload, skills: Sequence[str] = (), waits_on: str = "io"
) -> Clients:
    if engine.checkout:
        use_checkout(rig, engine.checkout)
    if workload.wait:
        if waits_on != "io":
            (rig.folder / "stretto.toml").write_text(f'[pools.{waits_on}]\nexecutor = "threads"\n')
        start_workers(rig, *skills, pool=waits_on, slots=THREADS)
    else:
        start_workers(rig, *skills)
    if engine.events:
        monitor.attach(rig, "stretto.workers.app", workers=1)
    return Clients(rig, engine, rig.redis.url)


class Driver:
    def __init__(self, url: str, variant: str) -> None:
        self._client = stretto.Client(url)

    def sequences(self, starts: Sequence[int], length: int, wait: float) -> list[int]:
        flow = sequence(length, "pause", seconds=wait) if wait else sequence(length)
        runs = [self._client.submit(flow, {"n": start}) for start in starts]
        return [run.result(PATIENCE) for run in runs]

    def fan_out(self, items: list[int]) -> int:
        result: int = self._client.submit(FAN_OUT, {"items": items}).result(PATIENCE)
        return result
