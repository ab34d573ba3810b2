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
    numbered = (pair for pair in enumerate(entries) if pair[1].status == "failure")
    return (pair for pair in numbered if pair[1].data["kind"] != CANCELLED)


def settle_as_failed(memos: Memos, failure: Entry) -> None:
    memos.setdefault(failure.path, {}).update({"settled": True, "failure": failure.data})


class Endings:
    """Where in a round each step got its result, or an edge handled its failure."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._at = {
            one.path: place
            for place, one in enumerate(entries)
            if "result" in one.fields or one.status == "handled"
        }

    def absorbed(self, path: str, place: int, inside: str = "") -> bool:
        """Whether what happened here lies in a step, `inside` that path, that later ended well."""
        outers = (outer for outer in around(path) if len(outer) > len(inside))
        return any(self._at.get(outer, -1) > place for outer in outers)


def around(path: str) -> Iterator[str]:
    """The paths that it lies within, itself last."""
    return accumulate(path.split("/"), lambda outer, part: f"{outer}/{part}")
