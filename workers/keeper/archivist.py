"""Keeps history up to date, and Redis clear of what has expired."""

import logging

from stretto.engine.history.copier import RUNS_AT_ONCE, Copier
from stretto.engine.history.errors import HistoryError
from stretto.engine.services import Services

log = logging.getLogger(__name__)

#: Seconds between copies, so that they go in batches.
EVERY = 1.0
_AFTER_ERROR = 10.0


class Archivist:
    def __init__(self, services: Services) -> None:
        self._copier = Copier(services)
        self._complaint = ""

    def tick(self) -> float:
        try:
            copied = self._copier.copy()
        except HistoryError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                log.error("history.uncopied: %s Ended runs stay in Redis meanwhile.", error)
            return _AFTER_ERROR
        self._complaint = ""
        self._copier.purge()
        return 0 if copied == RUNS_AT_ONCE else EVERY

    def close(self) -> None:
        self.tick()
        self._copier.close()
