"""JSON-RPC with a language server over its standard streams. No wait outlasts the deadline.

The libraries hang on a faulty server: pygls on one that writes much to standard error, and
python-lsp-jsonrpc on one that crashes or stops reading.
"""

import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

from stretto.skills.code.errors import ToolFailed

Message = dict[str, Any]
#: How much of a failed server's standard error is shown, in bytes.
_LAST_WORDS = 1000
#: Seconds that a server has to end by itself.
_GRACE = 1


class LspConnection:
    """Threads do the reading and writing, since a server that hangs would block either."""

    def __init__(self, name: str, log: IO[bytes], timeout: float) -> None:
        self.name = name
        self._log = log
        self._deadline = time.monotonic() + timeout
        self._incoming: SimpleQueue[Message | str] = SimpleQueue()
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()

    def send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._outgoing.put(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def receive(self, patience: float | None = None) -> Message | None:
        """None if the server says nothing for `patience` seconds."""
        left = self._deadline - time.monotonic()
        with suppress(Empty):
            if left > 0:
                message = self._incoming.get(timeout=min(left, patience or left))
                if isinstance(message, str):
                    raise self.failure(message)
                return message
        if patience is None or patience >= left:
            raise self.failure("did not answer in time. Allow more, or name fewer files")
        return None

    def failure(self, what: str) -> ToolFailed:
        log = self._log.fileno()
        last = os.pread(log, _LAST_WORDS, max(os.fstat(log).st_size - _LAST_WORDS, 0))
        said = last.decode(errors="replace").strip()
        return ToolFailed(f"The language server {self.name} {what}.\n{said}".rstrip())

    def read(self, stream: IO[bytes]) -> None:
        try:
            with stream:
                while message := _next_message(stream):
                    self._incoming.put(message)
            self._incoming.put("ended before it had answered")
        except (OSError, ValueError, MemoryError, OverflowError):
            self._incoming.put("does not speak the protocol. It may need a flag such as --stdio")

    def write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while data := self._outgoing.get():
                stream.write(data)
                stream.flush()

    def hang_up(self) -> None:
        self._outgoing.put(b"")


def _next_message(stream: IO[bytes]) -> Message | None:
    length = None
    while line := stream.readline(1024):
        name, colon, value = line.partition(b":")
        if name.lower() == b"content-length":
            length = int(value)
        elif not colon and length is not None:
            if isinstance(message := json.loads(stream.read(length)), dict):
                return message
            raise ValueError
        elif not colon and line.strip():
            raise ValueError
    return None


@contextmanager
def connected(
    name: str, command: Sequence[str], root: Path, timeout: float
) -> Iterator[LspConnection]:
    """Starts a server, and in the end stops it with all that it has started."""
    with tempfile.TemporaryFile() as log:
        connection = LspConnection(name, log, timeout)
        try:
            pipe = subprocess.PIPE
            server = subprocess.Popen(
                command, cwd=root, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise connection.failure(f"could not be started: {error}") from None
        threads = [
            Thread(target=connection.read, args=[server.stdout], daemon=True),
            Thread(target=connection.write, args=[server.stdin], daemon=True),
        ]
        try:
            for thread in threads:
                thread.start()
            yield connection
            connection.hang_up()
            threads[0].join(_GRACE)
        finally:
            connection.hang_up()
            # Before `wait`, while the number of its group cannot yet belong to another.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()
            for thread in threads:
                thread.join(_GRACE)
