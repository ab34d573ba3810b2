"""The changes that a webhook has yet to be given. `lua/outbox.lua` is the other half."""

import hashlib
import json
from collections.abc import Callable
from typing import Any, NamedTuple

from stretto.engine.ledger.changes import Change, Subscription
from stretto.engine.ledger.connection import Connection, Reply, key
from stretto.engine.ledger.records import millis

#: Begins the name of a webhook's consumer group.
GROUP = "stretto.webhook."
_PAGE = 500


class Delivery(NamedTuple):
    change: Change
    #: The seconds that it had spent in the outbox when it was taken.
    age: float


class Outbox:
    """All keepers share it. A change is moved here from the stream, which may be trimmed."""

    def __init__(self, connection: Connection, name: str, url: str) -> None:
        self._connection = connection
        self._name = name
        # A digest, because the URL may hold a secret.
        self._address = hashlib.sha256(url.encode()).hexdigest()
        self._changes = Subscription(connection, GROUP + name)
        self.disabled_key = key("webhook", name, "disabled")

    def open(self) -> None:
        """Start to listen for changes."""
        self._changes.open()

    def is_disabled(self) -> bool:
        return bool(self._connection.do(lambda c: c.get(self.disabled_key), 0) == self._address)

    def collect(self, wants: Callable[[Change], bool]) -> bool:
        """Move a page of changes here, and tell whether the stream may have more."""
        if changes := self._changes.read(_PAGE):
            texts = [(one.id, wants(one) and json.dumps(one.fields)) for one in changes]
            self._ask("outbox_add", changes=texts)
        return len(changes) == _PAGE

    def take(self, most: int, lease: float) -> list[Delivery]:
        """Those that are due. Each comes back after `lease` seconds, unless it is removed."""
        taken = self._ask("outbox_take", most=most, lease=millis(lease))["taken"]
        return [Delivery(Change(id, json.loads(text)), age / 1000) for id, text, age in taken]

    def defer(self, delivery: Delivery, seconds: float) -> None:
        self._ask("outbox_defer", id=delivery.change.id, delay=millis(seconds))

    def remove(self, delivery: Delivery) -> None:
        self._ask("outbox_remove", id=delivery.change.id)

    def pause(self, seconds: float) -> None:
        """Let no keeper take anything for so long."""
        self._ask("outbox_pause", delay=millis(seconds))

    def disable(self) -> bool:
        """Drop all that is here, and all that comes for this URL. False if that was done before."""
        return bool(self._ask("outbox_disable")["changed"])

    def _ask(self, op: str, **request: Any) -> Reply:
        return self._connection.ask(op, request | {"hook": self._name, "address": self._address}, 0)


class Outboxes:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def of(self, webhook: str, url: str) -> Outbox:
        return Outbox(self._connection, webhook, url)

    def retire(self, but: list[str], keep_for: float) -> None:
        """Let the other outboxes expire. A keeper that still has one's webhook revives it."""
        request = {"but": dict.fromkeys(but, True), "keep_for": millis(keep_for)}
        self._connection.ask("outbox_retire", request, patience=0)
