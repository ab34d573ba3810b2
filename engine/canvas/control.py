"""Celery's remote control, kept apart from any other app's."""

from celery.app import control
from kombu import pidbox

RESIZE = "stretto_resize"
DRAIN = "stretto_drain"


class Mailbox(pidbox.Mailbox):  # type: ignore[misc]
    #: Kombu's is shared by the whole process, and its connections are never closed.
    producer_pool = None

    @property
    def oid(self) -> str:
        """It begins the name of the queue for replies, which on Redis is a key."""
        return f"stretto.{super().oid}"


class Control(control.Control):  # type: ignore[misc]
    Mailbox = Mailbox

    def _after_fork(self) -> None:
        """There is no pool of producers to forget."""
