"""Sets up what one `stretto run` needs and lacks: a Redis, workers, or neither."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

from stretto.compose.catalog import Catalog
from stretto.compose.errors import InvalidWorkflow
from stretto.engine.archive.home import SPARE
from stretto.engine.client.operator import OperatorClient
from stretto.engine.client.order import DEFAULT_TENANT
from stretto.engine.client.run import Run
from stretto.engine.client.temporary import require_kept
from stretto.engine.errors import RunCancelled, RunFailed, Unreachable
from stretto.engine.interpreter.program import Program
from stretto.engine.ledger.records import CONTROL
from stretto.engine.ledger.run_index import Sieve
from stretto.engine.settings import Settings
from stretto.ops.cli import output
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.project import load_skills
from stretto.ops.cli.request import Checked, RunArguments, combined, pools_by_skill
from stretto.ops.cli.service import Service, connect, has_own_redis
from stretto.ops.local.home import is_up
from stretto.ops.local.stack import unshared_redis
from stretto.ops.local.workers import local_workers
from stretto.ops.phrases import duration

#: About how many of a folder's unfinished runs are named.
_LOOK_BACK = 20


class Submittable(Protocol):
    def submit(self, client: OperatorClient) -> Run: ...


@dataclass(frozen=True, slots=True)
class Setup:
    ready: Submittable
    client: OperatorClient
    #: If this process is the worker: what takes its next step.
    work: Callable[[], object] | None = None
    #: What a command in another terminal needs to find the run.
    flags: str = ""


def set_up(settings: Settings, request: RunArguments, stack: ExitStack) -> Setup:
    """Check the request, and only then start things, which last as long as `stack`."""
    if settings.remote:
        client = stack.enter_context(connect(settings)).client
        return Setup(request.read(client), client)

    if not (settings.url or is_up(settings.home)):
        own = load_skills(settings).catalog
        checked = _check_alone(settings, request, own)
        service, flags = stack.enter_context(_private(settings, checked))
        pools = sorted(_needed_pools(checked.program, own, settings)) or ["default"]
        stack.enter_context(_workers(service, pools))
        return Setup(checked, service.client, flags=flags)

    own = load_skills(settings).catalog if settings.skills else Catalog()
    service = stack.enter_context(connect(settings))
    shared = service.services.ledger.catalog.read()
    checked = request.check(combined(shared, own), service.services.ledger)
    if settings.skills and (pools := _to_serve(checked.program, own, shared, service)):
        stack.enter_context(_workers(service, pools))
    return Setup(checked, service.client)


def set_up_in_process(settings: Settings, request: RunArguments, stack: ExitStack) -> Setup:
    """On a Redis that has no other worker, which would take steps away from this process."""
    from stretto.workers.debugging import DebugWorker

    registry = load_skills(settings)
    checked = _check_alone(settings, request, registry.catalog)
    service, flags = stack.enter_context(_private(settings, checked))
    worker = DebugWorker(service.settings, registry)
    client = stack.enter_context(OperatorClient.on(worker.services))
    stack.enter_context(worker.present())
    return Setup(checked, client, worker.turn, flags)


def _check_alone(settings: Settings, request: RunArguments, own: Catalog) -> Checked:
    try:
        return request.check(own)
    except InvalidWorkflow:
        if settings.url or not has_own_redis(settings):
            raise
    with connect(settings) as service:  # It may name what was deployed in this folder.
        deployed = Catalog(workflows=service.services.ledger.catalog.read().workflows)
        return request.check(combined(deployed, own), service.services.ledger)


@contextmanager
def _private(settings: Settings, checked: Checked) -> Iterator[tuple[Service, str]]:
    """With the flags by which other commands find it."""
    program, request = checked.program, checked.request
    with unshared_redis(settings) as server, connect(server.used_in(settings)) as service:
        # The submission would be refused too, but only once workers had started.
        require_kept(service.settings, program, request.tenant or DEFAULT_TENANT, request.key)
        ledger = service.services.ledger
        unfinished = Sieve({"status": ["queued", "running"], "parent": [""]})
        for place in ledger.run_index.sift(unfinished, None, _LOOK_BACK)[0]:
            output.say(f"Run {place.id} was left unfinished in this folder, and goes on too.")
        # By its file, since the URL holds a password.
        flags = f' --url "$(cat {shlex.quote(str(server.url_file))})"'
        yield service, flags if server.url.endswith(f"#{SPARE}") else ""


@contextmanager
def _workers(service: Service, pools: list[str]) -> Iterator[None]:
    """They serve other runs too, whose steps would be repeated if they were cut off."""
    settings, ended = service.settings, False
    with local_workers(settings, pools) as workers:
        try:
            yield
            ended = True
        except (RunFailed, RunCancelled):
            ended = True
            raise
        finally:
            if ended and _are_busy(service, pools):
                grace = duration(settings.shutdown_grace)
                output.say(f"Steps of other runs are running here, and have {grace} to end.")
                workers.terminate()
                workers.wait()


def _are_busy(service: Service, pools: list[str]) -> bool:
    with suppress(Unreachable):  # The run has its result, which must still be printed.
        found = service.services.ledger.workers.pools()
        return any(one.busy for pool in found if pool.name in pools for one in pool.workers)
    return False


def _needed_pools(program: Program, own: Catalog, settings: Settings) -> set[str]:
    pools = {*program.pools, *pools_by_skill(program, own).values()}
    if program.has_function:  # Its steps may name a pool, through `.options`.
        pools.update(settings.pools)
    return pools - {CONTROL}


def _to_serve(program: Program, own: Catalog, shared: Catalog, service: Service) -> list[str]:
    """The pools that the run needs, that have no worker, and that our skills are of use to."""
    served, needed = service.served_pools(), _needed_pools(program, own, service.settings)
    if not needed:
        return [] if served else ["default"]
    used = pools_by_skill(program, own)
    ours = {pool for name, pool in used.items() if name in own.skills}
    pools = sorted(needed - served - ({*used.values()} - ours))
    for name in sorted(used.keys() - shared.skills.keys()):
        if used[name] == CONTROL and not pools:
            raise BadUsage(f"The workers lack the workflow '{name}'. Restart them with it.")
        # Workers may lack a pack's skills, which a function is unlikely to await.
        if used[name] in served - {CONTROL} and (
            name in program.pins or not own.skills[name].built_in
        ):
            raise BadUsage(
                f"The workers that serve the pool '{used[name]}' lack the skill '{name}'. "
                "Restart them with it, or give it a pool of its own."
            )
    return pools
