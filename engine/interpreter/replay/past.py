"""A run's journal, read whole."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from stretto.compose.hints import nearest
from stretto.engine.errors import StepNotFound
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.outlines import Outlines
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.records import identity, parse, task_id
from stretto.engine.ledger.reports import GOOD
from stretto.engine.ledger.runs import StoredRun
from stretto.engine.ledger.values import Values

_ENDINGS = (*GOOD, "failed", "cancelled", "skipped")


class Entry(NamedTuple):
    """A step's event, or a note."""

    path: str
    #: For a note, what it is of.
    status: str
    data: dict[str, Any]
    fields: Mapping[str, str]


@dataclass(frozen=True)
class Past:
    outlines: Outlines
    run: StoredRun
    outline: Outline
    #: Whether `events` reads the journal afresh each time. A worker must not hold a long one.
    is_streamed: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, outlines: Outlines, id: str) -> "Past | None":
        """None if neither Redis nor, for a client, history has its journal."""
        run = outlines.ledger.runs.read(id)
        return cls(outlines, run, outlines.of(run.header)) if run else None

    @property
    def ledger(self) -> Ledger:
        return self.outlines.ledger

    @cached_property
    def values(self) -> Values:
        return self.ledger.values(self.outline.header.family)

    @cached_property
    def journal(self) -> list[Mapping[str, str]]:
        """The fields of its events and its children's, without those that are only for watchers."""
        entries = self.ledger.journal.entries(self.outline.id)
        return [fields for _, fields in entries if fields["type"] in ("run", "step", "note")]

    @cached_property
    def rounds(self) -> list[list[Entry]]:
        """The first try, and then each retry. Each begins at the workflow's start."""
        rounds: list[list[Entry]] = []
        for fields in self.journal:
            if "inputs" in fields:
                rounds.append([Entry("", "queued", parse(fields["inputs"]), fields)])
            elif fields["type"] in ("step", "note") and "child" not in fields:
                entry = Entry(fields["step"], fields["status"], parse(fields["data"]), fields)
                rounds[-1].append(entry)
        return rounds

    def events(self, uncommitted: Iterable[Sequence[Any]] = ()) -> Iterator[Mapping[str, str]]:
        """The fields of each in its journal, and then of those that a commit is about to add."""
        if self.is_streamed:
            yield from (fields for _, fields in self.ledger.journal.entries(self.outline.id))
        else:
            yield from self.journal
        for type, step, _, status, data, *_ in uncommitted:
            yield {"type": type, "step": step, "status": status, "data": data}

    def inputs(self) -> dict[str, Any]:
        return {name: self.values.load(ref) for name, ref in self.rounds[0][0].data.items()}

    def find(self, at: str, *, ended: bool = True) -> tuple[list[Entry], int]:
        """The round and place of the latest event of the step with this `id` or path."""
        for entries in reversed(self.rounds):
            steps = [(n, one) for n, one in enumerate(entries) if one.fields["type"] == "step"]
            fitting = [(n, one) for n, one in steps if one.status in _ENDINGS or not ended]
            by_id = [n for n, one in fitting if one.data.get("id") == at]
            if found := by_id or [n for n, one in fitting if one.path == at]:
                return entries, found[-1]
        ids = {one.data.get("id") for one in self.rounds[-1][1:] if one.status in _ENDINGS}
        hint = nearest(at, {id for id in ids if isinstance(id, str)})
        raise StepNotFound(
            f"Run {self.outline.id} has no step {at!r} that has {'ended' if ended else 'begun'}. "
            + (hint or f"`stretto steps {self.outline.id}` lists them.")
        )

    def task_id(self, path: str) -> str:
        """That of the step's latest attempt. It changes when a step is undone and repeated."""
        generation = self.ledger.memos.at(self.outline.id, path).get("generation", 0)
        return task_id(self.outline.id, identity(path, generation))
