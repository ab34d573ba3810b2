"""Does to a Celery app what Flower does: turns task events on, and keeps state from them."""

import sys
from functools import partial
from typing import Any

from celery.app.utils import find_app

from benchmarks.harness.rig import Rig

ATTACHED = "attached"
HEARD = "heard of a task"


def attach(rig: Rig, app: str, workers: int) -> None:
    monitor = rig.python("monitor", "-u", "-m", __name__, app, str(workers))
    monitor.expect(ATTACHED)
    # A figure "with events on" counts only if they really flowed.
    rig.proofs.append(partial(monitor.expect, HEARD))


def main(name: str, workers: int) -> None:
    app = find_app(name)
    state = app.events.State()
    heard = False

    def on_event(event: dict[str, Any]) -> None:
        nonlocal heard
        state.event(event)
        if state.tasks and not heard:
            heard = True
            print(HEARD)

    class Receiver(app.events.Receiver):  # type: ignore[misc, name-defined]
        def on_consume_ready(self, *args: Any, **kwargs: Any) -> None:
            super().on_consume_ready(*args, **kwargs)
            # A worker that has only just started may miss the broadcast.
            while len(app.control.enable_events(reply=True, limit=workers)) < workers:
                pass
            print(ATTACHED)

    with app.connection_for_read() as connection:
        Receiver(connection, handlers={"*": on_event}).capture(wakeup=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
