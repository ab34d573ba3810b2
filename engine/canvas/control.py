"""Celery's remote control, kept apart from any other app's."""

from celery.app import control
from kombu import Queue, pidbox

RESIZE = "stretto_resize"
DRAIN = "stretto_drain"


class Mailbox(pidbox.Mailbox):  # type: ignore[misc]
    """Its queues' names, which on Redis are keys, begin with `stretto` like all the others."""

    #: Kombu's is shared by the whole process, and its connections are never closed.
    producer_pool = None

    @property
    def oid(self) -> str:
        return f"stretto.{super().oid}"

    def get_queue(self, hostname: str) -> Queue:
        return super().get_queue(f"stretto.{hostname}")


class Control(control.Control):  # type: ignore[misc]
    Mailbox = Mailbox

    def _after_fork(self) -> None:
        """There is no pool of producers to forget."""
