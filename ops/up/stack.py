"""The whole service for one folder: Redis, the pools, the API with its console, and Flower."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

from stretto.compose.errors import StrettoError
from stretto.engine.archive.home import private_home
from stretto.engine.client.waiting import PATIENCE
from stretto.engine.errors import Unreachable
from stretto.engine.runtime.services import Services
from stretto.engine.settings import Settings, redacted
from stretto.ops.api.access.admin_key import AdminKey
from stretto.ops.api.access.sessions import issue_ticket
from stretto.ops.console.web import urls
from stretto.ops.local.home import FileLock, stack_lock
from stretto.ops.local.redis import private_redis
from stretto.ops.local.reloading import ReloadingWorkers
from stretto.ops.local.workers import local_workers
from stretto.ops.ports import LOOPBACK, require_free
from stretto.ops.up import servers
from stretto.workers import pools

_POLL = 0.1
_START_LIMIT = 120


class AlreadyUp(StrettoError):
    """The folder has a stack."""


@dataclass(slots=True)
class Stack:
    say: Callable[[str], None]
    reload: bool = False
    #: By each part's name, whether it is still running.
    _alive: dict[str, Callable[[], bool]] = field(default_factory=dict)
    _workers: subprocess.Popen[bytes] | None = None
    _reloading: ReloadingWorkers | None = None

    @contextmanager
    def running(self, settings: Settings, port: int, flower_port: int) -> Iterator[None]:
        """Yields once every part is ready. The parts stop in the opposite order."""
        with ExitStack() as stack:
            if not settings.url:  # Commands that have no URL would not find another Redis.
                stack.enter_context(closing(_claim(settings)))
            require_free(LOOPBACK, port, "--port")
            require_free(LOOPBACK, flower_port, "--flower-port")
            key = AdminKey.given(settings) or AdminKey.of_folder(settings)
            settings = self._start_redis(settings, stack)
            # In the environment, because arguments are visible to every user.
            url = settings.redis_url()
            where = {"STRETTO_URL": url, "STRETTO_BROKER_URL": settings.broker_url or url}

            self._start_workers(settings, stack)
            links = where | {"STRETTO_SERVE_FLOWER_URL": f"http://{LOOPBACK}:{flower_port}"}
            self._watch("The API", stack.enter_context(servers.server("serve", port, links)))
            # After the workers, so that it has them all send events before it takes requests.
            self._watch("Flower", stack.enter_context(servers.server("flower", flower_port, where)))
            self._await("The API", partial(servers.is_healthy, port))
            self._await("Flower", partial(servers.is_listening, flower_port))
            self.say(f"The console is at http://{LOOPBACK}:{port}{_sign_in(settings, key)}")
            yield

    def watch(self) -> None:
        """Raises `Unreachable` once a part has ended, and never returns."""
        if self._reloading:
            self._reloading.watch(self._check)
        while True:
            self._check()
            time.sleep(_POLL)

    def drain(self) -> None:
        """Let running steps finish, for `shutdown_grace` at most."""
        if self._reloading:
            self._reloading.drain()
        if self._workers:
            self._workers.terminate()
            self._workers.wait()

    def _start_redis(self, settings: Settings, stack: ExitStack) -> Settings:
        fresh, place = False, f"at {redacted(settings.url or '')}"
        if not settings.url:
            server = stack.enter_context(private_redis(settings.home))
            fresh, place = server.first, f"private, in {settings.home}"
            settings = server.used_in(settings)
            self._alive["Redis"] = settings.url_file.exists
        with closing(Services.connect(settings, PATIENCE)) as services:
            # Workers sit out any outage, which at the start would hide a wrong URL.
            services.ledger.server.ping()
            if fresh:
                services.ledger.catalog.clear()  # It lists the skills of the last start.
        self.say(f"Redis is ready ({place}).")
        return settings

    def _start_workers(self, settings: Settings, stack: ExitStack) -> None:
        announce = partial(self._announce, settings)
        if self.reload:
            self._reloading = ReloadingWorkers(settings, (), None, announce, self.say)
            stack.enter_context(closing(self._reloading)).start()
            self._alive["The workers"] = self._reloading.is_alive
        else:
            self._workers = stack.enter_context(local_workers(settings, on_ready=announce))
            self._watch("The workers", self._workers)

    def _announce(self, settings: Settings, pool: str) -> None:
        self.say(pools.readiness(settings, pool))

    def _watch(self, name: str, process: subprocess.Popen[bytes]) -> None:
        self._alive[name] = lambda: process.poll() is None

    def _await(self, name: str, is_ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _START_LIMIT
        while not is_ready():
            self._check()
            if time.monotonic() > deadline:
                raise Unreachable(f"{name} did not start in {_START_LIMIT} s. Its output is above.")
            time.sleep(_POLL)

    def _check(self) -> None:
        for name, is_alive in self._alive.items():
            if not is_alive():
                raise Unreachable(f"{name} ended, so the stack has stopped. Any cause is above.")


def _sign_in(settings: Settings, key: AdminKey) -> str:
    """The path of a link that signs in. Whoever has set the key needs none."""
    if not key.folder:
        return ""
    with closing(Services.connect(settings, PATIENCE)) as services:
        return urls.url("sign-in", ticket=issue_ticket(services.ledger, key.secret))


def _claim(settings: Settings) -> FileLock:
    try:
        lock = stack_lock(private_home(settings.home))
    except OSError as error:
        fix = "Work in a folder that you can write to, or set STRETTO_HOME."
        raise Unreachable(f"The folder {settings.home} cannot be used: {error}. {fix}") from None
    # Not at the first refusal, which may be another command's glance at the lock.
    for _ in range(5):
        if lock.try_acquire():
            return lock
        time.sleep(_POLL)
    lock.close()
    raise AlreadyUp("`stretto up` is already running in this folder. Use that one, or stop it.")
