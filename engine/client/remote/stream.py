"""A place in a run's server-sent events, which outlasts the connections that carry them."""

import json
from collections.abc import Iterator
from typing import Any

import httpx

from stretto.engine.client.remote.connection import ApiConnection, RetryPolicy, TransientError, view
from stretto.engine.client.views import Status
from stretto.engine.client.waiting import PATIENCE, WAITING_PATIENCE
from stretto.engine.ledger.reports import Event


class EventStream:
    """It does no input or output, so that both clients share it."""

    def __init__(
        self, connection: ApiConnection, path: str, after: str | None, follow: bool
    ) -> None:
        self._connection = connection
        self._path = path
        self._after = after
        self._follow = follow
        self.retries = RetryPolicy(connection.url, WAITING_PATIENCE if follow else PATIENCE)
        self._unfinished = bytearray()
        self._ended = False
        self.over = False

    def request(self) -> dict[str, Any]:
        self._unfinished.clear()
        query = {"follow": self._follow} | ({"after": self._after} if self._after else {})
        return {"method": "GET", "url": self._path, "params": query}

    def accepts(self, response: httpx.Response) -> bool:
        """If not, the caller reads the response and has it `explain`ed."""
        self.over = response.status_code == httpx.codes.NO_CONTENT
        return self.over or response.headers.get("Content-Type", "").startswith("text/event-stream")

    def explain(self, response: httpx.Response) -> None:
        self._connection.document(response)
        raise TransientError("it did not answer with events")

    def take(self, chunk: bytes) -> Iterator[Event]:
        self.retries.renew()
        self._unfinished += chunk
        if b"\n" not in chunk:
            return
        *lines, self._unfinished = self._unfinished.split(b"\n")
        for line in lines:
            # The server writes each event whole, on one line.
            if line.startswith(b"data:"):
                event = view(Event, json.loads(line.removeprefix(b"data:")))
                self._after = event.id
                self._ended = event.type == "run" and Status(event.data["status"]).ended
                yield event

    def closed(self) -> float:
        """The server has ended the response, as one that stops does early. Returns a pause."""
        self.over = self.over or self._ended or not self._follow
        return 0 if self.over else self.retries.pause(TransientError("it keeps closing the stream"))
