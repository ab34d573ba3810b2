"""Memos: what each position came to, for `steps/reuse.py` to reuse."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TypeAlias

from stretto.engine.failure import CANCELLED
from stretto.engine.interpreter.replay.past import Entry
from stretto.engine.ledger.records import Memo, parse
from stretto.engine.ledger.reports import CALLS, GOOD

Memos: TypeAlias = dict[str, Memo]


def absorb(memos: Memos, entries: Iterable[Entry]) -> None:
    """Record successes and readings. Whether a failure stands is for the caller to say."""
    for path, status, data, fields in entries:
        if status == "reading":
            memos.setdefault(path, {})["reading"] = data
        elif status == "given":
            memos.setdefault(path, {})["given"] = data
        elif fields["type"] == "step" and (data["kind"] in CALLS or "skill" in data):
            memo = memos.setdefault(path, {})
            if data["kind"] not in ("call", "sleep"):
                memo["attempts"] = max(memo.get("attempts", 0), int(fields["attempt"]))
            if status in GOOD and status != "recovered":
                memo["settled"] = True
                if "replaces" in data:  # That step is not taken again, though it has no result.
                    memos.setdefault(data["replaces"], {})["settled"] = True
                if "result" in fields:
                    memo["result"] = fields["result"]
                    memo["writes"] = parse(fields.get("writes", "{}"))
                    memo["spread"] = "skill" in data and not fields["into"]


def failures(entries: Sequence[Entry]) -> Iterator[tuple[int, Entry]]:
    """Without those of an undo's steps that have been run again since, and succeeded."""
    mended = {one.path: place for place, one in enumerate(entries) if one.status == "succeeded"}
    for place, one in enumerate(entries):
        is_failure = one.status == "failure" and one.data["kind"] != CANCELLED
        if is_failure and mended.get(one.path, -1) < place:
            yield place, one


def settle_as_failed(memos: Memos, failure: Entry) -> None:
    memos.setdefault(failure.path, {}).update({"settled": True, "failure": failure.data})


def unsettle(memos: Memos, failure: Entry) -> None:
    """Have it tried again, though an earlier retry had let it stand."""
    if "failure" in (memo := memos.get(failure.path, {})):
        del memo["settled"], memo["failure"]


class Endings:
    """Where in a round each step got its result, or an edge handled its failure."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._at = {
            one.path: place
            for place, one in enumerate(entries)
            if "result" in one.fields or one.status == "handled"
        }
        #: An undo that is run again after the run's end counts where it was first tried.
        self._first_tries: dict[str, int] = {}
        for place, one in enumerate(entries):
            if one.status == "undo_failed":
                self._first_tries.setdefault(one.path, place)

    def absorbed(self, path: str, place: int, inside: str = "") -> bool:
        """Whether what happened here lies in a step, `inside` that path, that later ended well."""
        return len(self.absorber(path, place)) > len(inside)

    def absorber(self, path: str, place: int) -> str:
        """The innermost such step, if there is one."""
        place = min(place, self._first_tries.get(path, place))
        outers = (outer for outer in around(path) if self._at.get(outer, -1) > place)
        return max(outers, key=len, default="")


def around(path: str) -> Iterator[str]:
    """The paths that it lies within, itself last."""
    return accumulate(path.split("/"), lambda outer, part: f"{outer}/{part}")
