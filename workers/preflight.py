"""Refuses to start workers on a set-up that would lose work."""

import logging
import time
from contextlib import closing
from urllib.parse import urlsplit

from stretto.engine.errors import InvalidSettings, RedisRefused
from stretto.engine.ledger.flaws import lossy, unsupported
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.settings import Settings, redacted

log = logging.getLogger(__name__)

_ACCEPT = "To run on it regardless, set STRETTO_ACCEPT_DATA_LOSS=true."


def check(settings: Settings, patience: float) -> None:
    """Raises `InvalidSettings`, or `Unreachable` after `patience` seconds without Redis."""
    with closing(Ledger(settings, patience)) as ledger:
        if reasons := _objections(ledger, settings):
            raise InvalidSettings(f"Workers refuse the Redis at {redacted(ledger.url)}. {reasons}")
        _await_earlier_release(ledger)
        ledger.blob_stores.admit_worker(settings.blob_url)


def _await_earlier_release(ledger: Ledger) -> None:
    """It waits and does not refuse, so that a rolling update goes through."""
    if earlier := ledger.workers.take_over():
        log.warning(
            "worker.waiting: it starts once an earlier Stretto's workers have stopped: %s",
            ", ".join(earlier),
        )
        while ledger.workers.take_over():
            time.sleep(0.25)


def _objections(ledger: Ledger, settings: Settings) -> str:
    try:
        info = ledger.server.info()
    except RedisRefused as error:
        if settings.accept_data_loss or _is_fakeredis(settings, error):
            return ""
        return f"It does not answer INFO, which shows whether it keeps data. Allow that. {_ACCEPT}"
    flaws, hint = list(unsupported(info)), ""
    if not (flaws or settings.accept_data_loss):
        flaws, hint = list(lossy(info)), f" {_ACCEPT}"
    return " ".join(f"{flaw.cause} {flaw.fix}" for flaw in flaws) + hint if flaws else ""


def _is_fakeredis(settings: Settings, error: RedisRefused) -> bool:
    """The commands that fall back to it have said that it keeps nothing."""
    local = urlsplit(settings.redis_url()).hostname == "127.0.0.1"
    return local and "unknown command" in str(error)
