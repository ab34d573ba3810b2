"""All that has gone wrong in a run's latest round, in its children too, however the run ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from stretto.engine.interpreter.positions import within
from stretto.engine.ledger.reports import Event
from stretto.ops.console.words import cause

PAGE = 50
_MOST_NAMED = 1000
_CALL = "/call/"


class Trouble(NamedTuple):
    #: The path of its step, in the `child` run if there is one.
    path: str
    child: str | None
    name: str
    cause: str
    time: datetime


@dataclass(slots=True)
class TroubleList:
    """It counts them all, and keeps a page of them."""

    first: int
    count: int = 0
    items: list[Trouble] = field(default_factory=list)

    def add(self, trouble: Trouble) -> None:
        if self.first <= self.count < self.first + PAGE:
            self.items.append(trouble)
        self.count += 1


class Troubles:
    def __init__(self, first: int = 0) -> None:
        """`first` is the place from which each list is kept."""
        self.first = first
        self.signals = TroubleList(first)
        self._begin_round()

    def _begin_round(self) -> None:
        self.failures, self.undos = TroubleList(self.first), TroubleList(self.first)
        #: Whether one of those failures is in an item of an `each`, which may have tolerated it.
        self.has_failed_items = False
        #: The paths of the latest steps to have failed, by their errors' `step` and `message`.
        self._named: dict[tuple[str, str], str] = {}
        #: The `call` steps whose children's failures have been counted.
        self._counted: set[str] = set()
        #: By run, the path and name of the step in an undo that failed last.
        self._undoing: dict[str | None, tuple[str, str]] = {}

    def culprit(self, error: Mapping[str, Any]) -> str | None:
        """The path of the step that an error came from. Its `id` may be that of many items."""
        return self._named.get((error["step"], error["message"]))

    def add(self, event: Event) -> None:
        data, status = event.data, event.data.get("status")
        if event.type == "run" and status == "queued":
            self._begin_round()
        elif event.type == "run" and data.get("amending"):  # Its failed undos are taken again.
            self.undos = TroubleList(self.first)
        elif event.type == "signal":
            self.signals.add(_trouble(event, data["name"], data["cause"]))
        elif event.type == "step" and status == "failed":
            self._failed(event, data["error"])
        elif event.type == "step" and status == "undo_failed":
            trouble = _trouble(event, _name(data), cause(data["error"]))
            # The step that failed has the traceback and the arguments.
            path, name = self._undoing.pop(trouble.child, ("", ""))
            is_its = within(path, f"{trouble.path}/undo")
            self.undos.add(trouble._replace(path=path, name=name) if is_its else trouble)

    def _failed(self, event: Event, error: Mapping[str, Any]) -> None:
        trouble, whole = _trouble(event, _name(event.data), cause(error)), event.step or ""
        # The steps around one that has failed repeat its error.
        if error["step"].partition(_CALL)[0] not in (trouble.path, event.data.get("id")):
            return
        if "/undo/" in trouble.path:
            self._undoing[trouble.child] = trouble.path, trouble.name
            return
        if trouble.child:
            self._counted.add(whole.rpartition(_CALL)[0])
        else:
            self._named[error["step"], error["message"]] = trouble.path
            if len(self._named) > _MOST_NAMED:
                del self._named[next(iter(self._named))]
        if whole not in self._counted and "/undo/" not in whole:
            self.failures.add(trouble)
            self.has_failed_items |= "/each[" in whole


def _trouble(event: Event, name: str, why: str) -> Trouble:
    path = (event.step or "").rpartition(_CALL)[2]
    return Trouble(path, event.data.get("child"), name, why[:500], event.time)


def _name(data: Mapping[str, Any]) -> str:
    return str(data.get("id") or data.get("skill") or data["kind"])
