"""Turns canvases into Celery's own, and sends them."""

import logging
from collections.abc import Mapping
from typing import Any
from uuid import UUID, uuid5

import celery
from celery.canvas import Signature, _chain
from kombu.exceptions import ChannelError, OperationalError

from stretto.engine.canvas.app import App, queue
from stretto.engine.canvas.compiler import Canvas, Chain, Chord, Link

log = logging.getLogger(__name__)

TASK = "stretto.step"
_NAMESPACE = UUID("0b1f0e5e-6c1d-4a59-9d0c-5f2f7a3a9c11")


def task_id(run: str, at: str) -> str:
    return str(uuid5(_NAMESPACE, f"{run}/{at}"))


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
        signature = self.signature(canvas, membership)
        try:
            signature.apply_async(add_to_parent=False)
        except Exception as error:
            # The work is on the agenda, so a keeper will send it again.
            log.warning("broker.unsent: %s", error)

    def is_empty(self, pool: str) -> bool | None:
        """None if the broker cannot be reached."""
        with self.app.producer_or_acquire() as producer:
            try:
                return not producer.channel.queue_declare(queue(pool), passive=True).message_count
            except ChannelError:
                return True  # On Redis, an empty queue does not exist.
            except (OperationalError, *producer.connection.connection_errors):
                return None

    def close(self) -> None:
        self.app.close()

    def _chain(self, chain: Chain, membership: Mapping[str, Any] | None = None) -> Signature:
        links = [self._link(link) for link in chain]
        links[-1].set(**(membership or {}))
        return links[0] if len(links) == 1 else _chain(*links, app=self.app)

    def _link(self, link: Link) -> Signature:
        options = {
            "task_id": task_id(link.run, link.at),
            "queue": queue(link.pool),
            "shadow": link.title,
            "ignore_result": True,
        }
        return Signature(TASK, (link.run, link.at), options=options, immutable=True, app=self.app)
