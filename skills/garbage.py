"""Keeps Python's cycle collector from running all the time during bulk work."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = 200_000

_lock = threading.Lock()
#: The threshold that each piece of work in progress found, so the first is the usual one.
_found: list[int] = []


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Spare Python's search for cycles, in a block that makes many objects which all live on.

    A worker's threads overlap, and the last to end restores the threshold.
    """
    with _lock:
        _found.append(gc.get_threshold()[0])
        gc.set_threshold(_SELDOM)
    try:
        yield
    finally:
        with _lock:
            gc.set_threshold(_found.pop())
