"""Follows the size of a run's state through the writes in its journal, without loading values."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from stretto.engine.archive.summary.records import Growth
from stretto.engine.interpreter.positions import strand_of
from stretto.engine.ledger.journal import writes_in
from stretto.engine.ledger.records import parse
from stretto.engine.ledger.values import Ref


class StateMeter:
    def __init__(self, growing: Collection[str], size: Callable[[Ref], int]) -> None:
        """Writes to the `growing` keys add to them."""
        self._growing = growing
        self._size = size
        self._inputs: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        self._total = self._peak = self._leap = 0
        self._most_grown = (0, "")

    def watching(self, entries: Iterable[Any]) -> Iterator[Any]:
        """Pass a journal's entries through."""
        for entry in entries:
            fields = entry[1]
            if "inputs" in fields:  # The run begins, or begins again.
                self._inputs = {k: self._size(ref) for k, ref in parse(fields["inputs"]).items()}
                self._sizes, self._total = dict(self._inputs), sum(self._inputs.values())
            # A branch's writes come again with its join.
            elif "result" in fields and not strand_of(fields["step"]):
                self._step(fields)
            yield entry

    def growth(self) -> Growth | None:
        start = sum(self._inputs.values())
        grown = self._peak > start
        return Growth(start, self._peak, self._leap, self._most_grown[1]) if grown else None

    def _step(self, fields: Mapping[str, str]) -> None:
        outright = parse(fields["outright"]) if "outright" in fields else {}
        for name, refs in writes_in(fields).items():
            if name in outright or name.startswith("$"):
                continue
            if name in self._growing:
                for ref in refs:
                    self._resize(name, self._sizes.get(name, 0) + self._size(ref))
            else:
                self._resize(name, self._size(refs[-1]))
        for name, ref in outright.items():
            self._resize(name, self._size(ref))

    def _resize(self, name: str, size: int) -> None:
        added = size - self._sizes.get(name, 0)
        self._sizes[name] = size
        self._total += added
        if added > 0:
            self._peak, self._leap = max(self._peak, self._total), max(self._leap, added)
            self._most_grown = max(self._most_grown, (size - self._inputs.get(name, 0), name))
