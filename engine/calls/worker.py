"""What a step knows of the worker that takes it: its code, its pools and its ledger."""

import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import cached_property
from typing import Any, Protocol

from stretto.engine.calls.activity import Activity
from stretto.engine.calls.strays import Strays
from stretto.engine.errors import Unreachable
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.records import CONTROL
from stretto.engine.settings import Settings
from stretto.skills.redaction import Redactor, redactor_for
from stretto.skills.registry import Registry

#: How many seconds a request to stop may take to reach a running skill.
STOP_LATENCY = 0.1


class Surroundings(Protocol):
    """What a framework needs done around users' code, on the thread or loop that runs it."""

    def call(self, function: Callable[[], Any]) -> Any: ...

    async def acall(self, function: Callable[[], Awaitable[Any]]) -> Any: ...


class WorkerContext:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        registry: Registry,
        activity: Activity,
        pools: Iterable[str],
        *,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        #: Replaced when another worker brings new shared limits.
        self.settings = settings
        self.ledger = ledger
        self.registry = registry
        self.activity = activity
        #: A mapping, because that is how Lua takes a set.
        self.pools = dict.fromkeys([*pools, CONTROL], True)
        #: How many slots it has, if they are threads. Those cost little while they wait.
        self.threads = 0
        #: How a call inside a skill waits, since it cannot give up its worker.
        self.sleep = sleep
        self.surroundings: Surroundings | None = None
        #: Whether a person may stop it at a breakpoint, so that nothing is cut off for its time.
        self.debugging = False
        #: Whether a workflow function that is not deterministic fails, as it should in a test.
        self.checks_replay = False
        self.strays = Strays()
        #: In a worker, the folder in which each step begins.
        self.folder: str | None = None
        #: The first two tenants whose steps it has taken.
        self._tenants: set[str] = set()
        self._stops: set[str] = set()
        self._stops_read = 0.0
        self._reading = threading.Lock()

    @cached_property
    def redactor(self) -> Redactor:
        return redactor_for(self.settings)

    def note_tenant(self, tenant: str) -> None:
        if len(self._tenants) < 2:
            self._tenants.add(tenant)

    @property
    def serves_one_tenant(self) -> bool:
        """Whether no other tenant's step can be running in this process."""
        return bool(self.activity.child) or len(self._tenants) < 2

    def is_stopped(self, holder: str) -> bool:
        """Whether a holder has been asked to stop. All threads share one read of Redis."""
        if time.monotonic() - self._stops_read >= STOP_LATENCY and self._reading.acquire(False):
            try:
                self._stops = self.ledger.workers.stops(self.activity.worker_id)
            except Unreachable:
                pass  # The skill goes on through an outage.
            finally:
                self._stops_read = time.monotonic()
                self._reading.release()
        return holder in self._stops
