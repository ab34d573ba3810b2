"""A reply's chunks, read as its caller asks for them until something waits for it to end.

A stream holds its reservation to its end. So a step that waits for room in a budget before it
reads on could be waiting for itself.
"""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress

from stretto.engine.calls import threads

#: A chunk, what the reading raised, or None at the end.
_Read = bytes | BaseException | None


class ReadAhead:
    def __init__(self, chunks: Iterator[bytes], close: Callable[[], None]) -> None:
        self._chunks, self._close = chunks, close
        self._ready: queue.SimpleQueue[_Read] = queue.SimpleQueue()
        self._turn = threading.Lock()
        self._is_ahead = self._is_closed = False

    def __iter__(self) -> Iterator[bytes]:
        while True:
            with self._turn:
                if not self._is_ahead:
                    self._read()
            if isinstance(found := self._ready.get(), BaseException):
                raise found
            if found is None:
                return
            yield found

    def start(self) -> None:
        threads.submit(self._read_all)

    def close(self) -> None:
        self._is_closed = True
        if not self._is_ahead:  # A socket must not be closed under the thread that reads it.
            self._close()

    def _read_all(self) -> None:
        with self._turn:
            self._is_ahead = True
        while not self._is_closed and self._read():
            pass
        self._ready.put(None)
        self._close()

    def _read(self) -> bool:
        found: _Read
        try:
            found = next(self._chunks, None)
        except BaseException as error:
            found = error
        self._ready.put(found)
        return isinstance(found, bytes)


class AsyncReadAhead:
    """Only `start` may be called from outside its event loop."""

    def __init__(self, chunks: AsyncIterator[bytes]) -> None:
        self._chunks, self._loop = chunks, asyncio.get_running_loop()
        self._ready: asyncio.Queue[_Read] = asyncio.Queue()
        self._turn = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None
        self._is_ahead = self._is_stopped = False

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while True:
            async with self._turn:
                if not self._is_ahead:
                    await self._read()
            if isinstance(found := await self._ready.get(), BaseException):
                raise found
            if found is None:
                return
            yield found

    def start(self) -> None:
        with suppress(RuntimeError):  # The skill ran a loop of its own, and has closed it.
            self._loop.call_soon_threadsafe(self._begin)

    async def stop(self) -> None:
        self._is_stopped = True
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])

    def _begin(self) -> None:
        if not self._is_stopped:
            self._task = self._loop.create_task(self._read_all())

    async def _read_all(self) -> None:
        async with self._turn:
            self._is_ahead = True
        while await self._read():
            pass

    async def _read(self) -> bool:
        found: _Read
        try:
            found = await anext(self._chunks, None)
        except BaseException as error:
            found = error
        self._ready.put_nowait(found)
        return isinstance(found, bytes)
