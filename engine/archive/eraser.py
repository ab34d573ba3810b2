"""Erases submitted runs and their children from Redis, history and the blob store.

Each step can be repeated, and leaves what the later ones need. So an erasure that is interrupted
is finished by starting it again, and two that run at once do no harm.
"""

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from stretto.compose.chunks import chunked
from stretto.engine.archive.reader import RunReader
from stretto.engine.archive.summary.records import Summary
from stretto.engine.errors import Unreachable
from stretto.engine.interpreter.outlines import Outlines
from stretto.engine.ledger.erasure.erasures import LEASE, Erasure
from stretto.engine.ledger.reports import RunRecord
from stretto.engine.ledger.runs import StoredRun

if TYPE_CHECKING:
    from stretto.engine.archive.history.store import History

_RUNS_AT_ONCE = 200


class Eraser:
    def __init__(self, outlines: Outlines, history: "History", erasures: Sequence[Erasure]) -> None:
        """The erasures have begun, so their runs cannot start again."""
        self._outlines = outlines
        self._ledger = outlines.ledger
        self._history = history.erasure
        self._erasures = erasures
        self._submitted = [one.id for one in erasures]
        self._renewed = time.monotonic()

    def erase(self, *, vacuum_after: float = 0) -> None:
        """What is too large to rewrite at once is left for at least `vacuum_after` seconds."""
        ledger, history = self._ledger, self._history
        ids = self._with_children()
        # All of them first: from here on no keeper can store one, and a repeat finds them all.
        for some in self._batches(ids):
            history.bury(some, list(self._uncopied(some)))
        ledger.remains.erase_mentions(self._erasures)
        for id in self._submitted:
            ledger.values(id).erase()
            self._renew()
        for some in self._batches(ids):
            programs = history.programs(some) | ledger.remains.release(some)
            ledger.remains.erase_programs(programs, history.unused)
            ledger.remains.erase_keys(some)
            while history.erase_some(some):
                self._renew()
        ledger.remains.erase_replies(set(ids))
        ledger.lookups.wait_out()
        # Of all that the stream has of a run, only its key is more than its tombstone has.
        has_keys = any(one.name for one in self._erasures)
        if has_keys and (wait := ledger.vacuums.scrub_changes()) is not None:
            ledger.vacuums.plan("changes", max(wait, vacuum_after))
        if (wait := history.scrub()) is not None:
            ledger.vacuums.plan("history", max(wait, vacuum_after))
        ledger.erasures.end(self._submitted)
        if vacuum_after:
            ledger.vacuums.plan("aof", vacuum_after)
        else:
            ledger.vacuums.rewrite_aof()

    def _with_children(self) -> list[str]:
        # Redis is read first, so that a run which is being copied meanwhile is in one or the other.
        found = {*self._submitted, *self._ledger.remains.uncopied_children(self._submitted)}
        level = found.copy()
        while level:
            below = map(self._history.children, self._batches(sorted(level)))
            level = set().union(*below) - found
            found |= level
        # The submitted ones last, so that they can be found again even if Redis is lost meanwhile.
        return [*sorted(found.difference(self._submitted)), *self._submitted]

    def _uncopied(self, ids: Sequence[str]) -> Iterator[tuple[RunRecord, Summary]]:
        """Those whose latest end is only in Redis. What they spent must reach history too."""
        ended = self._ledger.archiving.read(ids)
        copied = self._history.ends(ids)
        for run in (one.stored for one in ended):
            if (record := run.record())["ended_at"] > copied.get(run.id, 0):
                yield record, self._summary(run)

    def _summary(self, run: StoredRun) -> Summary:
        try:
            reader = RunReader(self._outlines, run, self._ledger.journal.entries(run.id))
            for _ in reader.steps():
                self._renew()
            return reader.summary()
        except Unreachable:
            raise
        except Exception:  # It is damaged, or half erased. Its record still has its cost.
            return Summary([], {})

    def _batches(self, ids: Sequence[str]) -> Iterator[Sequence[str]]:
        for some in chunked(ids, _RUNS_AT_ONCE):
            self._renew()
            yield some

    def _renew(self) -> None:
        if time.monotonic() - self._renewed > LEASE / 3:
            self._ledger.erasures.renew(self._submitted)
            self._renewed = time.monotonic()
