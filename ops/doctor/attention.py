"""Runs that cannot be left alone: an undo failed, or they wait for code that no worker has."""

from collections.abc import Iterator
from contextlib import closing, suppress

from stretto.engine.archive.archive import Archive
from stretto.engine.archive.history.errors import HistoryError
from stretto.engine.client.direct.listing import Listing
from stretto.engine.client.selection import Selection
from stretto.engine.runtime.services import Services
from stretto.ops.doctor.findings import DoctorFinding


def check(services: Services) -> Iterator[DoctorFinding]:
    if not (count := services.ledger.run_index.count_needing_attention()):
        return
    cause = f"Runs need attention ({count:,}, with child runs)."
    # The check of history reports it if that cannot be read.
    with suppress(HistoryError), closing(Archive(services.settings, services.ledger)) as archive:
        if newest := next(Listing(services, archive, Selection(attention=True)).infos(), None):
            cause += f" The newest is {newest.id}: {newest.attention}"
    yield DoctorFinding(
        "attention.needed",
        cause,
        "`stretto runs --attention` lists them. Repeat failed undos with `stretto retry --undo`, "
        "and start a worker with the code that a run waits for.",
    )
