"""Erases runs from here or, if the client lacks history or the blob store, through a worker."""

import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

from stretto.compose.errors import StrettoError
from stretto.engine.archive.archive import Archive, NobodyToAsk
from stretto.engine.archive.eraser import Eraser
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.client.views import no_such_run
from stretto.engine.errors import CannotDelete, RunNotFound
from stretto.engine.ledger.erasure.erasures import LEASE, Erasure, not_ended
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.records import millis
from stretto.engine.runtime.services import Services

#: A tenant, and an idempotency key of its.
Named: TypeAlias = tuple[str, str]
_LONGEST_PAUSE = 0.25


def delete(
    services: Services, archive: Archive, id: str, dangling_key: Callable[[], Named | None]
) -> bool:
    """`dangling_key` gives that of a run which was lost with its history, and is erased anyway."""
    ledger = services.ledger
    if not (erasure := ledger.erasures.read(id) or _plan(ledger, archive, id)):
        if not (named := dangling_key()):
            return False
        erasure = Erasure(id, named[0], "", named[1], 0, millis(ledger.server.time()))
    if refused := _erase(services, archive, [erasure]):
        raise refused[id]
    return True


def delete_all(services: Services, archive: Archive, ids: Sequence[str]) -> dict[str, StrettoError]:
    """Together, so that the stores are scrubbed once. Returns by ID why any was left."""
    ledger, erasures = services.ledger, []
    left: dict[str, StrettoError] = {}
    for id in ids:
        try:
            if not (erasure := ledger.erasures.read(id) or _plan(ledger, archive, id)):
                raise no_such_run(id)
            erasures.append(erasure)
        except (CannotDelete, RunNotFound) as error:
            left[id] = error
    return left | _erase(services, archive, erasures) if erasures else left


def is_a_child(id: str, parent: str) -> CannotDelete:
    return CannotDelete(
        f"Run {id} is a child of run {parent}, which has its inputs and its result too. "
        "Delete the run that was submitted, and its children go with it."
    )


def _erase(
    services: Services, archive: Archive, erasures: Sequence[Erasure]
) -> dict[str, StrettoError]:
    """Returns the refusals of those that have started again."""
    ledger = services.ledger
    history = archive.own() if ledger.blob_stores.is_seen(services.settings.blob_url) else None
    if not (history or ledger.workers.served_pools()):
        raise NobodyToAsk(
            f"Run {erasures[0].id} is not erased: this client lacks the workers' history or blob "
            "store, and no worker is running. Start one, or set STRETTO_HISTORY_URL and "
            "STRETTO_BLOB_URL as they have them."
        )
    refused: dict[str, StrettoError] = {}
    for erasure in erasures:
        try:
            ledger.erasures.begin(erasure, for_keepers=not history)
        except CannotDelete as error:
            refused[erasure.id] = error
    begun = [one for one in erasures if one.id not in refused]
    if history and begun:
        Eraser(services.outlines, history, begun).erase()
    for erasure in () if history else begun:
        _wait(ledger, erasure.id)
    return refused


def _plan(ledger: Ledger, archive: Archive, id: str) -> Erasure | None:
    found = ledger.runs.inspect(id, 0)
    if not (record := found[0].record() if found else archive.run(id)):
        return None
    if parent := record["parent"]:
        raise is_a_child(id, parent)
    if not record["ended_at"]:
        raise not_ended(id)
    return Erasure.of(record)


def _wait(ledger: Ledger, id: str) -> None:
    began = time.monotonic()
    while progress := ledger.erasures.progress(id):
        if progress.error or progress.idle > LEASE:
            cause = progress.error or f"No worker has been at work on it for {LEASE} s."
            raise HistoryError(f"Run {id} is not wholly erased yet. {cause} Workers will go on.")
        time.sleep(min(0.005 + (time.monotonic() - began) / 10, _LONGEST_PAUSE))
