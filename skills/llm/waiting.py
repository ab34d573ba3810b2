"""How a request that waits for room in a budget learns that its coroutine was cancelled."""

import threading
from contextvars import ContextVar

#: Of the request that this thread is reserving for. Once it is set, the engine stops waiting.
dropped: ContextVar[threading.Event | None] = ContextVar("dropped", default=None)


def is_dropped() -> bool:
    event = dropped.get()
    return event is not None and event.is_set()
