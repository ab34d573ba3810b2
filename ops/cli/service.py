"""Finds the Redis or the API that a command should talk to. It loads the engine only then."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stretto.engine.errors import Unreachable
from stretto.ops.cli import output

if TYPE_CHECKING:
    from stretto.engine.client.operator import OperatorClient
    from stretto.engine.runtime.services import Services
    from stretto.engine.settings import Settings


@dataclass(frozen=True, slots=True)
class Service:
    client: "OperatorClient"
    settings: "Settings"

    @property
    def services(self) -> "Services":
        """Raises `InvalidSettings` if the service is reached through its API."""
        self.settings.redis_url()
        return self.client.services

    def served_pools(self) -> set[str]:
        return self.services.ledger.workers.served_pools()


class _Notices(logging.Handler):
    """Passes on what the client has to say, such as that a pool has no worker."""

    def emit(self, record: logging.LogRecord) -> None:
        output.say(record.getMessage())


def settings_from(
    url: str | None, *skills: list[str] | None, log_level: str | None = None, app: str | None = None
) -> "Settings":
    """The settings, with the flags that were given on top."""
    from stretto.engine.settings import Settings

    given = [one for some in skills for one in some or ()]
    settings = Settings.load(url=url or None, skills=given or None, log_level=log_level)
    if app is None:
        return settings
    from stretto.skills.loading import CELERY_APP

    sources = list(dict.fromkeys([*settings.skills, CELERY_APP + app]))
    return settings.model_copy(update={"skills": sources})


def has_own_redis(settings: "Settings") -> bool:
    return settings.url_file.exists() or any((settings.home / "redis").glob("appendonly*"))


@contextmanager
def with_redis(
    settings: "Settings", *, create: bool = False, durable: bool = False
) -> Iterator["Settings"]:
    """With the URL that is set, or else that of this folder's Redis, started if it has data.

    With `create`, it is started even if it has none. That is for commands that store something, as
    is `durable`, and so neither joins another command's fakeredis.
    """
    from stretto.ops.local.redis import private_redis

    if settings.url:
        yield settings
        return
    running = settings.url_file.exists()
    if not (create or has_own_redis(settings)):
        raise Unreachable(
            "There is no Redis to use. Set STRETTO_URL or --url, or start "
            "`stretto worker -s SKILLS` in this folder, which brings its own."
        )
    with private_redis(settings.home, allow_fake=running and not (create or durable)) as server:
        yield server.used_in(settings)


@contextmanager
def connect(
    to: "Settings | str | None", *, create: bool = False, durable: bool = False
) -> Iterator[Service]:
    """To the API or the Redis that the settings or `--url` name, or else to this folder's Redis."""
    from stretto.engine.client.operator import OperatorClient

    given = settings_from(to) if isinstance(to, str | None) else to
    with (
        with_redis(given, create=create, durable=durable) as settings,
        OperatorClient.connect(settings) as client,
    ):
        log, notices = logging.getLogger("stretto"), _Notices(logging.WARNING)
        log.addHandler(notices)
        try:
            yield Service(client, settings)
        finally:
            log.removeHandler(notices)
