"""The signals that a run or its children wait for."""

from collections.abc import Iterable
from typing import NamedTuple

from stretto.engine.client.views import Waiting
from stretto.engine.ledger.reports import Event


class Receiver(NamedTuple):
    name: str
    #: The run to send it to, if that is a child.
    child: str | None
    #: The ID of the event that began the wait, so that a form which is sent twice counts once.
    since: str


class Signals:
    def __init__(self) -> None:
        self._receivers: dict[str | None, Receiver] = {}

    def add(self, event: Event) -> None:
        if event.type == "run":
            self._receivers.clear()
        elif event.type == "step":
            self._receivers.pop(event.step, None)
            kind, _, name = event.data.get("reason", "").partition(":")
            if kind == "signal":
                self._receivers[event.step] = Receiver(name, event.data.get("child"), event.id)

    def wanted(self, waits: Iterable[Waiting]) -> list[Receiver]:
        """One for each run and name. A wait may end without an event, so `waits` decide."""
        names = {one.name for one in waits if one.kind == "signal"}
        return list(
            {one[:2]: one for one in self._receivers.values() if one.name in names}.values()
        )
