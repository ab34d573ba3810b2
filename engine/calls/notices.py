"""A call's events for watchers. As tokens grow many they are joined, so that none is dropped."""

import threading
from functools import cached_property
from typing import Any

from stretto.engine.calls.attempt import CallSite
from stretto.engine.calls.step_log import StepLog
from stretto.skills.redaction import Redactor

#: Past these, other events are dropped. At the second, a last event says that the stream is cut.
MOST_PER_CALL = 20_000
MOST_PER_RUN = 100_000
#: The longest text of one event.
LONGEST = 4096
#: After each so many token events, they hold twice as many characters.
_DOUBLING = 1000
#: Text that ends in so many of a secret's first characters waits for the next token.
_SUSPECT = 4


class Notices:
    def __init__(self, site: CallSite) -> None:
        self._site = site
        self._lock = threading.Lock()
        self._tokens = self._others = 0
        #: By whose they are, the tokens that have yet to be sent.
        self._unsent: dict[tuple[tuple[str, Any], ...], str] = {}
        #: And the end of what was sent, if a secret begins so. A model spells one in many tokens.
        self._begun: dict[tuple[tuple[str, Any], ...], str] = {}

    @cached_property
    def redactor(self) -> Redactor:
        return self._site.worker.redactor

    @property
    def log(self) -> StepLog:
        """Made once, whichever thread wants it. Not under the lock, whose holder may log."""
        made: StepLog = vars(self).get("_log") or vars(self).setdefault(
            "_log", StepLog(self._site, self.redactor)
        )
        return made

    def token(self, text: str, **origin: Any) -> None:
        with self._lock:
            whose = tuple(origin.items())
            self._unsent[whose] = unsent = self._unsent.get(whose, "") + text
            if len(unsent) >= min(LONGEST, 2 ** (self._tokens // _DOUBLING)):
                self._send_tokens(whose, may_wait=True)

    def send(self, type: str, **data: Any) -> None:
        self.flush()
        self._others += 1
        if self._others <= MOST_PER_CALL:
            self._write(type, data)

    def flush(self) -> None:
        with self._lock:
            for whose in list(self._unsent):
                self._send_tokens(whose)

    def close(self) -> None:
        self.flush()
        if "_log" in vars(self):
            self.log.close()

    def _send_tokens(self, whose: tuple[tuple[str, Any], ...], may_wait: bool = False) -> None:
        sent = self._begun.pop(whose, "")
        whole = sent + self._unsent.pop(whose)
        begins = self.redactor.unfinished(whole)
        waits = may_wait and len(whole) - begins >= _SUSPECT
        stop = max(begins, len(sent)) if waits else len(whole)
        if begins < stop:
            self._begun[whose] = whole[begins:stop]
        if waits:
            self._unsent[whose] = whole[stop:]
        text = self.redactor.hide(whole, len(sent), stop)
        for start in range(0, len(text), LONGEST):
            if not self._write("token", {"text": text[start : start + LONGEST], **dict(whose)}):
                # Redis is away, so it goes with the next.
                self._unsent[whose] = text[start:] + whole[stop:]
                self._begun.pop(whose, None)
                return
            self._tokens += 1

    def _write(self, type: str, data: dict[str, Any]) -> bool:
        return self._site.worker.ledger.journal.notify(self._site.fence, type, data, MOST_PER_RUN)
