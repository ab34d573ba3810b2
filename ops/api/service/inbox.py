"""The open questions of all runs."""

import threading
import time

from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.questions import Waiter
from stretto.ops.api.access.caller import Caller, Scope

#: Seconds for which a search's result is reused. A slow search's lasts 20 times what it took.
_FRESH = 1


class Inbox:
    """One for the server, since a search looks at every run that is going. Its methods block."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._searching = threading.Lock()
        self._found: list[Waiter] = []
        self._good_until = 0.0

    def waiters(self, caller: Caller) -> list[Waiter]:
        """Oldest first, as of a moment ago."""
        caller.require(Scope.READ)
        with self._searching:
            if (began := time.monotonic()) >= self._good_until:
                self._found = self._search()
                ended = time.monotonic()
                self._good_until = ended + max(_FRESH, 20 * (ended - began))
            return [one for one in self._found if caller.visible() in (None, one.tenant)]

    def forget(self, run: str, step: str) -> None:
        """So that whoever has just answered a question does not see it counted."""
        with self._searching:
            self._found = [one for one in self._found if (one.run, one.step) != (run, step)]

    def _search(self) -> list[Waiter]:
        pages = self._ledger.run_index.running()
        return sorted(one for page in pages for one in self._ledger.questions.waiters(page))
