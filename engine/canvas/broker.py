"""Turns canvases into Celery's own, and sends them."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import Any

import celery
from celery.canvas import Signature, _chain
from kombu.exceptions import ChannelError

from stretto.engine.canvas.app import App, queue
from stretto.engine.canvas.compiler import Canvas, Chain, Chord, Link

log = logging.getLogger(__name__)

TASK = "stretto.step"


def task_id(run: str, at: str) -> str:
    """Shaped as a UUID, like any other task's."""
    text = blake2b(f"{run}/{at}".encode(), digest_size=16).hexdigest()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"


class Broker:
    def __init__(self, app: App) -> None:
        self.app = app

    def signature(self, canvas: Canvas, membership: Mapping[str, Any] | None = None) -> Signature:
        """`membership` makes the canvas's last task a member of an outer chord."""
        if isinstance(canvas, Chord):
            header = celery.group([self._chain(chain) for chain in canvas.branches], app=self.app)
            # Always an explicit chord: Celery drops, unwraps or flattens a bare group.
            return celery.chord(header, self._chain([canvas.join], membership), app=self.app)
        return self._chain(canvas, membership)

    def send(self, canvas: Canvas, membership: Mapping[str, Any] | None = None) -> None:
        try:
            if isinstance(canvas, Chord):
                self.signature(canvas, membership).apply_async(add_to_parent=False)
            else:
                self.app.send_chain(self._links(canvas, membership))
        except Exception as error:
            # The work is on the agenda, so a keeper will send it again.
            log.warning("broker.unsent: %s", error)

    def is_empty(self, pool: str) -> bool | None:
        """None if the broker cannot be reached."""
        try:
            with self.app.producer_or_acquire() as producer, suppress(ChannelError):
                return not producer.channel.queue_declare(queue(pool), passive=True).message_count
        except Exception as error:
            log.debug("broker.unasked: %s", error)
            return None
        return True  # On Redis, an empty queue does not exist.

    def close(self) -> None:
        self.app.close()

    def _chain(self, chain: Chain, membership: Mapping[str, Any] | None = None) -> Signature:
        links = [Signature(link, app=self.app) for link in self._links(chain, membership)]
        return links[0] if len(links) == 1 else _chain(*links, app=self.app)

    def _links(self, chain: Chain, membership: Mapping[str, Any] | None) -> list[dict[str, Any]]:
        links = [_signature(link) for link in chain]
        links[-1]["options"].update(membership or {})
        return links


def _signature(link: Link) -> dict[str, Any]:
    options = {
        "task_id": task_id(link.run, link.at),
        "queue": queue(link.pool),
        "shadow": link.title,
        "ignore_result": True,
    }
    arguments = {"args": (link.run, link.at), "kwargs": {}, "immutable": True}
    return {"task": TASK, "subtask_type": None, "options": options, **arguments}
