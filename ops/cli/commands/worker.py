"""`stretto worker`."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from stretto.ops.cli import options, output
from stretto.ops.cli.commands.pools import parse_slots
from stretto.ops.cli.exits import BadUsage, Unfinished
from stretto.ops.cli.service import settings_from

if TYPE_CHECKING:
    from stretto.engine.settings import Range, Settings

Pools = Annotated[
    list[str] | None,
    typer.Option(
        "--pool",
        metavar="NAME",
        help="A pool to serve. It may repeat. By default, all that the skills and settings name.",
    ),
]
Concurrency = Annotated[
    int | None,
    typer.Option("--concurrency", "-c", metavar="N", min=1, help="The slots of each pool."),
]
Autoscale = Annotated[
    str | None,
    typer.Option(
        "--autoscale", metavar="MIN,MAX", help="Let the slots follow the backlog, in these bounds."
    ),
]


def worker(
    skills: options.Skills = None,
    more_skills: options.MoreSkills = None,
    app: options.App = None,
    pool: Pools = None,
    concurrency: Concurrency = None,
    autoscale: Autoscale = None,
    reload: options.Reload = False,
    url: options.Url = None,
    log_level: options.LogLevel = None,
) -> None:
    """Run steps until stopped."""
    from stretto.engine.client.waiting import PATIENCE
    from stretto.ops.cli.project import load_skills
    from stretto.ops.local.redis import private_redis
    from stretto.workers import pools, preflight
    from stretto.workers.supervisor import PoolSupervisor

    if autoscale is not None and (concurrency or "," not in autoscale):
        raise BadUsage("Give either -c N, or --autoscale MIN,MAX such as 2,16.")
    slots = concurrency if autoscale is None else parse_slots(autoscale)
    settings = settings_from(url, skills, more_skills, log_level=log_level, app=app)
    if reload:
        _serve_reloading(settings, _checked(pool or []), slots)
        return
    registry = load_skills(settings)
    if not settings.skills:
        output.say("It has only the built-in skills. Name yours with -s, or set STRETTO_SKILLS.")
    names = _checked(pool or pools.all_pools(settings, registry))
    announce = _announcer(settings, names, slots)
    with ExitStack() as stack:
        if not settings.url:
            server = stack.enter_context(private_redis(settings.home))
            settings = server.used_in(settings)
        # A running worker sits out any outage, which at the start would hide a wrong URL.
        preflight.check(settings, PATIENCE)
        if len(names) == 1:
            code = pools.serve(settings, names[0], slots, lambda _: announce(names[0]))
        else:
            code = PoolSupervisor(settings, slots, announce).serve(names)
    raise typer.Exit(code)


def _serve_reloading(settings: "Settings", names: list[str], slots: "int | Range | None") -> None:
    """This process only watches, and so never imports the user's code."""
    from stretto.ops.cli.interrupts import Interrupts
    from stretto.ops.cli.service import with_redis
    from stretto.ops.local.reloading import ReloadingWorkers

    def check() -> None:
        if not workers.is_alive():  # They were drained, or their supervisor was killed.
            raise Unfinished("The workers have ended. Any cause is above.")

    announce = _announcer(settings, names, slots)
    Interrupts()
    with suppress(KeyboardInterrupt), with_redis(settings, create=True) as settings:
        workers = ReloadingWorkers(settings, names, slots, announce, output.say)
        with closing(workers):
            try:
                workers.start()
                workers.watch(check)
            except KeyboardInterrupt:
                workers.drain()


def _announcer(
    settings: "Settings", names: list[str], slots: "int | Range | None"
) -> Callable[[str], None]:
    """Raises now if one of these pools cannot have its slots."""
    from stretto.workers import pools

    for name in names:
        pools.shape(settings, name, slots)
    return lambda name: output.say(pools.readiness(settings, name, slots))


def _checked(names: list[str]) -> list[str]:
    from stretto.skills.options import POOL_NAME

    for name in names:
        if not POOL_NAME.fullmatch(name):
            raise BadUsage(
                f"'{name}' cannot name a pool. Use letters, digits, _ and -, and not 'control'. "
                "For several pools, repeat --pool."
            )
    return list(dict.fromkeys(names))
