"""`stretto.local`: Redis and workers for the length of a `with` block."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from stretto.engine.client.client import Client
from stretto.engine.client.operator import OperatorClient
from stretto.engine.client.temporary import is_temporary
from stretto.engine.client.waiting import PATIENCE
from stretto.engine.client.workflow import submitting_to
from stretto.engine.runtime.services import Services
from stretto.engine.settings import Settings
from stretto.ops.local.redis import PrivateRedis, private_redis
from stretto.ops.local.workers import local_workers

SkillSource = str | os.PathLike[str]
_NO_SERVER = "No redis-server was found"


@contextmanager
def local(
    skills: SkillSource | Iterable[SkillSource] | None = None,
    *,
    pools: Sequence[str] = (),
    concurrency: int | None = None,
) -> Iterator[Client]:
    """Start workers with these skills, each a module name or a `.py` file, and yield a client.

    They use STRETTO_URL if it is set, and otherwise a private Redis under `.stretto/`. They serve
    `pools`, by default all that the skills use, with `concurrency` slots each. No process
    outlives the `with` block, even if yours is killed.
    """
    sources = [skills] if isinstance(skills, str | os.PathLike) else skills
    settings = Settings.load(
        skills=None if sources is None else [os.fspath(one) for one in sources]
    )
    with (
        own_redis(settings) as settings,
        closing(OperatorClient.on(Services.connect(settings, PATIENCE))) as client,
    ):
        client.skills()  # Raises now if Redis cannot be reached.
        with local_workers(settings, pools, concurrency), submitting_to(client):
            yield client


@contextmanager
def own_redis(settings: Settings) -> Iterator[Settings]:
    """The settings with a URL: the one that is set, or that of a Redis which no one else uses."""
    if settings.url:
        yield settings
        return
    with unshared_redis(settings) as server:
        yield server.used_in(settings)


@contextmanager
def unshared_redis(settings: Settings) -> Iterator[PrivateRedis]:
    """The folder's or, if that is in use or a URL stands in its place, a temporary one."""
    home = None if settings.url else settings.home
    with private_redis(home, alone=True, allow_fake=True) as server:
        if is_temporary(server.url):
            cause = "This folder's Redis is in use" if server.durable else _NO_SERVER
            cause = cause if home else "The Redis at the URL is not used"
            print(f"{cause}, so runs and `ctx.store` will not survive a restart.", file=sys.stderr)
        with closing(Services.connect(server.used_in(settings), PATIENCE)) as services:
            services.ledger.catalog.clear()  # It lists the skills of the last start.
        yield server
