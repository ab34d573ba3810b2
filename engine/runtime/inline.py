"""The whole engine in one process: fakeredis for the ledger, a list for the broker."""

import secrets
from collections import deque
from collections.abc import Callable

import fakeredis

from stretto.engine.calls.activity import Activity
from stretto.engine.calls.worker import WorkerContext
from stretto.engine.canvas.compiler import Canvas, Chain, Chord, Link
from stretto.engine.canvas.isolation import current_app_on_all_threads
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.strands import Receipt
from stretto.engine.runtime.runner import Runner
from stretto.engine.runtime.services import Services
from stretto.engine.settings import Settings
from stretto.skills.registry import Registry

_IN_PROCESS = "redis://in-process"


class InlineQueue:
    """Keeps only first links: a task says what follows it, and a last branch sends the join."""

    def __init__(self) -> None:
        self.links: deque[Link] = deque()

    def send(self, canvas: Canvas) -> None:
        self.links += [
            chain[0] for chain in (canvas.branches if isinstance(canvas, Chord) else [canvas])
        ]

    def prepare(self, chain: Chain) -> None:
        return None

    def close(self) -> None:
        self.links.clear()


class InlineWorker:
    def __init__(self, settings: Settings, registry: Registry, url: str | None = None) -> None:
        """With a `url`, the ledger is that Redis."""
        server = fakeredis.FakeServer()
        fake = (
            None if url else fakeredis.FakeRedis(server=server, decode_responses=True, protocol=2)
        )
        self.ledger = Ledger(settings.model_copy(update={"url": url or _IN_PROCESS}), 0, fake)
        self.ledger.catalog.publish(registry.catalog)
        self.queue = InlineQueue()
        self.services = Services(settings, self.ledger, self.queue)
        self.services.is_inline = True
        activity = Activity(f"inline-{secrets.token_hex(4)}")
        self.context = WorkerContext(
            settings, self.ledger, registry, activity, registry.pools, sleep=self.ledger.skip
        )

    def work(self, idle: Callable[[], object] = lambda: None) -> None:
        """Take steps until none is left. It calls `idle`, and then moves the clock on to wait."""
        while self.advance(idle):
            pass

    def advance(self, idle: Callable[[], object] = lambda: None) -> bool:
        """Take one task, or pass one wait. False if there is neither."""
        if self.queue.links:
            self.take(self.queue.links.popleft())
            return True
        idle()
        woken = self.ledger.agenda.wake(grace=0)
        if self.queue.links:
            return True
        if woken.next_in is not None:
            self.ledger.skip(woken.next_in)
        return woken.next_in is not None

    def take(self, link: Link) -> None:
        with self.context.activity.occupy() as holder, current_app_on_all_threads():
            runner = Runner(self.services, self.context, holder)
            if canvas := runner.run(link.run, link.at, Receipt(link.pool)):
                self.queue.send(canvas)
