"""The one Celery task: it runs steps, and then rewrites its own request to say what follows."""

from typing import Any

from stretto.engine.canvas.app import SENT, queue
from stretto.engine.canvas.broker import Broker, task_id
from stretto.engine.canvas.compiler import Canvas, Chord, Link
from stretto.engine.host import Host
from stretto.engine.runner import Runner
from stretto.workers.flower import Reporter


def take_steps(host: Host, broker: Broker, request: Any, run: str, at: str) -> None:
    membership = _membership(request)
    pool = request.delivery_info["routing_key"].removeprefix(queue(""))
    delivery = {"queue": pool, "sent": request.get(SENT) or False}
    every = host.services.settings.time_slice
    reporter = Reporter(broker.app, request, every) if host.board.monitored else None
    with host.board.occupy() as holder:
        runner = Runner(host, holder, bool(membership), reporter)
        # A worker that is stopping may still get a message or two, which it passes on.
        again = [Link(run, at, pool, request.shadow)]
        canvas = again if host.board.draining else runner.run(run, at, **delivery)
    if reporter:
        reporter.close()
    if canvas and _skip_to(request, canvas):
        return
    request.chain = request.chord = None
    if canvas:
        # What `Task.replace` does, but the task then succeeds, where Flower would show it stuck.
        broker.send(canvas, membership if runner.member else None)
    if membership and not (canvas and runner.member):
        request.chord = membership["chord"]
        request.group = membership["group_id"]
        request.group_index = membership["group_index"]


def _membership(request: Any) -> dict[str, Any] | None:
    """The chord that counts this task's chain. It rides on the last link, which is listed first."""
    own = {"chord": request.chord, "group_id": request.group, "group_index": request.group_index}
    options = request.chain[0]["options"] if request.chain else own
    return {name: options.get(name) for name in own} if options.get("chord") else None


def _skip_to(request: Any, canvas: Canvas) -> bool:
    """Drop the links that were run in place, if the chain still holds the next one."""
    if isinstance(canvas, Chord):
        return False
    wanted = task_id(canvas[0].run, canvas[0].at), queue(canvas[0].pool)
    for index, link in enumerate(request.chain or ()):
        if (link["options"]["task_id"], link["options"]["queue"]) == wanted:
            request.chain = request.chain[: index + 1]
            return True
    return False
