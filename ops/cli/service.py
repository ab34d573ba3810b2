"""Finds the Redis that a command should talk to."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from stretto.engine.client.client import PATIENCE, Client
from stretto.engine.client.run import Run
from stretto.engine.errors import Unreachable
from stretto.engine.ledger.runs import served_pools
from stretto.engine.services import Services
from stretto.engine.settings import Settings
from stretto.ops.cli import output
from stretto.ops.local.redis import private_redis


@dataclass(frozen=True, slots=True)
class Service:
    client: Client
    services: Services

    def served_pools(self) -> set[str]:
        return served_pools(self.services.ledger, self.services.settings.lease)


class _Notices(logging.Handler):
    """Passes on what the client has to say, such as that a pool has no worker."""

    def emit(self, record: logging.LogRecord) -> None:
        output.say(record.getMessage())


def has_own_redis(settings: Settings) -> bool:
    return (settings.home / "url").exists() or any((settings.home / "redis").glob("appendonly*"))


@contextmanager
def connect(settings: Settings, *, create: bool = False) -> Iterator[Service]:
    """At the URL that is set, or else on this folder's Redis, which is started if it has data."""
    with ExitStack() as stack:
        if not settings.url:
            running = (settings.home / "url").exists()
            if not (create or has_own_redis(settings)):
                raise Unreachable(
                    "There is no Redis to use. Set STRETTO_URL or --url, or start "
                    "`stretto worker -s SKILLS` in this folder, which brings its own."
                )
            server = stack.enter_context(private_redis(settings.home, allow_fake=running))
            settings = settings.model_copy(update={"url": server.url, "broker_url": None})
        log, notices = logging.getLogger("stretto"), _Notices(logging.WARNING)
        log.addHandler(notices)
        stack.callback(log.removeHandler, notices)
        services = Services.connect(settings, PATIENCE)
        yield Service(stack.enter_context(closing(Client._on(services))), services)


@contextmanager
def find_run(id: str, url: str | None) -> Iterator[Run]:
    with connect(Settings.load(url=url or None)) as service:
        yield service.client.get(id.strip())
