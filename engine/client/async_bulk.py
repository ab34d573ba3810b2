"""Bulk actions for asyncio."""

import asyncio
from collections.abc import Callable
from functools import partial

from stretto.engine.client.bulk import BulkResult, ProgressReport, RunSet


class AsyncRunSet:
    """Mirrors `RunSet`. `progress` is called on another thread."""

    def __init__(self, runs: RunSet) -> None:
        self._runs = runs

    async def cancel(
        self, *, dry_run: bool = False, progress: ProgressReport | None = None
    ) -> BulkResult:
        return await _on_thread(self._runs.cancel, dry_run, progress)

    async def retry(
        self,
        *,
        tolerated: bool = False,
        dry_run: bool = False,
        progress: ProgressReport | None = None,
    ) -> BulkResult:
        return await _on_thread(partial(self._runs.retry, tolerated=tolerated), dry_run, progress)

    async def retry_undo(
        self, *, dry_run: bool = False, progress: ProgressReport | None = None
    ) -> BulkResult:
        return await _on_thread(self._runs.retry_undo, dry_run, progress)

    async def dismiss(
        self, *, dry_run: bool = False, progress: ProgressReport | None = None
    ) -> BulkResult:
        return await _on_thread(self._runs.dismiss, dry_run, progress)

    async def delete(
        self, *, dry_run: bool = False, progress: ProgressReport | None = None
    ) -> BulkResult:
        return await _on_thread(self._runs.delete, dry_run, progress)


async def _on_thread(
    action: Callable[..., BulkResult], dry_run: bool, progress: ProgressReport | None
) -> BulkResult:
    """A thread outlives the task that waits for it, so it is stopped at its next report."""
    is_awaited = True

    def report(done: int, total: int) -> None:
        if not is_awaited:
            raise asyncio.CancelledError
        if progress:
            progress(done, total)

    try:
        return await asyncio.to_thread(action, dry_run=dry_run, progress=report)
    finally:
        is_awaited = False
