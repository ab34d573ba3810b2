"""Keeps what workers and their skills print from being overdrawn by the live view."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

from stretto.ops.cli.output import safe

_STDERR = 2
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@contextmanager
def shared_console() -> Iterator[Console]:
    """A console on the terminal of standard error.

    Meanwhile the descriptor, which child processes inherit, is a pipe that leads to that console.
    """
    with os.fdopen(os.dup(_STDERR), "w", encoding="utf-8") as terminal:
        console = Console(file=terminal, markup=False, emoji=False, highlight=False)
        source, sink = os.pipe()
        os.dup2(sink, _STDERR)
        os.close(sink)
        relay = threading.Thread(target=_relay, args=(source, console), name="relay", daemon=True)
        relay.start()
        try:
            yield console
        finally:
            os.dup2(terminal.fileno(), _STDERR)
            relay.join(1)  # A process that a skill started may hold the pipe for ever.


def _relay(source: int, console: Console) -> None:
    with os.fdopen(source, encoding="utf-8", errors="backslashreplace") as lines:
        for line in lines:
            # It must go on reading even if the terminal is gone, or the writers would block.
            with suppress(OSError, ValueError):
                console.print(safe(_COLOUR.sub("", line.rstrip("\n"))), soft_wrap=True)
