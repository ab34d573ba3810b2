"""The transcript that a retry or a fork of a workflow function begins with.

It is the old one, up to the first thing that must go otherwise. What came after that is left as
`Earlier` entries, and is matched by its arguments, since its turns may now fall differently.
"""

import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import takewhile

from stretto.engine.errors import CannotRewind
from stretto.engine.interpreter.functions.entries import (
    ASK,
    CLEANUP,
    Began,
    Dropped,
    Earlier,
    Ended,
    Failed,
    Gone,
    Received,
    Registered,
    Resumed,
    Started,
    Stopped,
    TranscriptEntry,
    dump_entry,
    is_wait,
    parse_entry,
)
from stretto.engine.interpreter.functions.transcript import Transcript
from stretto.engine.interpreter.replay.memos import Memos
from stretto.engine.interpreter.replay.past import Past
from stretto.engine.ledger.values import Ref

_KEPT = Began | Ended | Dropped | Gone | Resumed


def _path(segment: str) -> str:
    return f"0/{segment}/0"


class PastTranscript:
    """It is empty for a run that is no function's."""

    def __init__(self, past: Past) -> None:
        self._past = past
        stored = (
            past.ledger.transcripts.read(past.outline.id, 0) if past.outline.is_function else ()
        )
        self._entries = [parse_entry(text) for text in stored]

    def reversed_by(self, undone: Collection[str]) -> set[str]:
        """The paths of the steps that were reversed by the undos at these paths."""
        found: set[str] = set()
        reverses: Sequence[str] = ()
        for entry in (one for one in self._entries if isinstance(one, Registered)):
            reverses = reverses if entry.reverses is None else entry.reverses
            if _path(entry.segment) in undone:
                found.update(map(_path, reverses))
                reverses = ()  # The next undos may have the same, which need not be added again.
        return found

    def started_before_any_ended(self, paths: Collection[str]) -> set[str]:
        """The paths of the steps that cannot depend on those at these paths."""
        before = takewhile(
            lambda one: not (isinstance(one, Ended) and _path(one.segment) in paths), self._entries
        )
        return {_path(one.segment) for one in before if isinstance(one, Started)}

    def for_retry(self, memos: Memos, undone: Collection[str]) -> str | None:
        """Staged, for `NewRun`."""
        if not self._entries:
            return None
        cut = min(self._failures(), default=len(self._entries))
        return self._stage(self._rewound(self._entries, cut, memos, undone))

    def for_fork(
        self,
        id: str,
        point: str,
        memos: Memos,
        undone: Collection[str],
        carry: Callable[[Ref], Ref],
    ) -> str | None:
        """It goes on after the step at `point` or, if that has no memo, inside it."""
        if not self._past.outline.is_function:
            return None
        places = [n for n, one in enumerate(self._entries) if _is_about(one, point)]
        if not places:
            raise CannotRewind(
                f"Step {point} is not one that the function has awaited since it last began. "
                "Fork from one of those."
            )
        last = places[-1] if point in memos or point in undone else places[0]
        entries = [_carried(one, carry) for one in self._entries[: last + 1]]
        for place, entry in enumerate(entries):
            if isinstance(entry, Started):
                fork = (id, secrets.token_hex(16)) if _is_about(entry, point) else entry.fork
                entries[place] = entry._replace(borrowed=True, fork=fork)
        return self._stage(self._rewound(entries, len(entries), memos, undone))

    def _failures(self) -> Iterator[int]:
        """The places of failures and of their handling, but for what the function went on from."""
        entries = list(enumerate(self._entries))
        causes = {cause for _, one in entries if isinstance(one, Failed) for cause in one.causes}
        went_on = max(
            (n for n, one in entries if isinstance(one, Started) and not one.handling), default=0
        )
        for place, entry in entries:
            failed = isinstance(entry, Ended) and entry.failure
            if (
                (place > went_on and (failed or isinstance(entry, Started)))
                or isinstance(entry, Stopped | Failed)
                or (isinstance(entry, Ended) and entry.segment in causes)
            ):
                yield place

    def _rewound(
        self, entries: Sequence[TranscriptEntry], cut: int, memos: Memos, undone: Collection[str]
    ) -> Iterator[TranscriptEntry]:
        ends = ((n, one) for n, one in enumerate(entries) if isinstance(one, Ended))
        cut = min([cut, *(n for n, one in ends if _path(one.segment) in undone)])
        ended = {one.segment for one in entries[:cut] if isinstance(one, Ended | Received)}
        # A task may wait for a step that it has dropped, and must go on at the same place again.
        dropped = {one.segment: None for one in entries[:cut] if isinstance(one, Dropped)}
        ended |= {one.segment for one in entries[:cut] if isinstance(one, Gone)}
        later: dict[str, Started | Earlier] = {}
        for place, entry in enumerate(entries):
            if isinstance(entry, Started | Earlier):
                if entry.segment not in ended and entry.segment not in dropped:
                    later[entry.segment] = entry
                elif isinstance(entry, Started):
                    yield entry
            # A signal is kept from anywhere. The function takes it again, when it gets there.
            elif isinstance(entry, Received) or (place < cut and isinstance(entry, _KEPT)):
                yield entry
        now = self._past.ledger.now()
        yield Resumed(now, self._ceiling(), _passed(entries, later))
        yield from (Gone(segment, now) for segment in dropped if segment not in ended)
        for entry in later.values():
            # Timers and receives begin afresh. So does a clean-up, if there is cause for another.
            lasting = not is_wait(entry.name) or entry.name.startswith(ASK)
            if lasting and not entry.name.startswith(CLEANUP):
                settled = memos.get(_path(entry.segment), {}).get("settled", False)
                expected = entry.stands if isinstance(entry, Earlier) else not entry.handling
                stands, borrowed = (
                    settled and expected and not is_wait(entry.name),
                    settled and entry.borrowed,
                )
                yield Earlier(entry.name, entry.segment, entry.digest, stands, borrowed, entry.fork)

    def _ceiling(self) -> int:
        transcript = Transcript()
        for entry in self._entries:
            transcript.add("", entry)
        return transcript.ceiling

    def _stage(self, entries: Iterator[TranscriptEntry]) -> str:
        return self._past.ledger.transcripts.stage(map(dump_entry, entries))


def _passed(
    entries: Sequence[TranscriptEntry], later: Mapping[str, Started | Earlier]
) -> list[str]:
    ends = (later.get(one.segment) for one in entries if isinstance(one, Ended))
    before = (name for one in entries if isinstance(one, Resumed) for name in one.passed)
    return sorted({*before, *(one.name for one in ends if one and is_wait(one.name))})


def _is_about(entry: TranscriptEntry, path: str) -> bool:
    return isinstance(entry, Started | Ended | Received) and _path(entry.segment) == path


def _carried(entry: TranscriptEntry, carry: Callable[[Ref], Ref]) -> TranscriptEntry:
    """With its large values stored for the fork."""
    match entry:
        case Began():
            return entry._replace(inputs={name: carry(ref) for name, ref in entry.inputs.items()})
        case Started():
            return entry._replace(arguments=carry(entry.arguments))
        case Ended(result=str(result)) | Received(result=result):
            return entry._replace(result=carry(result))
    return entry
