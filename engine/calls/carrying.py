"""Carries the running call into other threads, which begin with no context.

What a skill sent or logged from one would otherwise go unmetered and unheard.
"""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import wraps
from typing import Any

from stretto.skills.current import current

#: On a thread that was started in a call, and may serve others: the module and file that did.
starter: ContextVar[tuple[str, str] | None] = ContextVar("starter", default=None)


def install() -> None:
    start: Callable[..., None] = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(start)
    def start_in_step(thread: threading.Thread) -> None:
        frame = sys._getframe(1)
        place = frame.f_globals.get("__name__", ""), frame.f_code.co_filename
        thread.run = _in_step(thread.run, place)  # type: ignore[method-assign]
        start(thread)

    @wraps(submit)
    def submit_in_step(
        pool: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        return submit(pool, _in_step(function, starter.get()), *args, **kwargs)

    threading.Thread.start = start_in_step  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_in_step  # type: ignore[method-assign]


def _in_step(function: Callable[..., Any], place: tuple[str, str] | None) -> Callable[..., Any]:
    if (supply := current.get()) is None:
        return function

    def run(*args: Any, **kwargs: Any) -> Any:
        tokens = current.set(supply), starter.set(place)
        try:
            return function(*args, **kwargs)
        finally:
            current.reset(tokens[0])
            starter.reset(tokens[1])

    return run
