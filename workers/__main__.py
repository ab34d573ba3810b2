"""The workers of a local stack. `ops/local/workers.py` starts it, and talks to it by a socket."""

import json
import socket
import sys

from stretto.compose.errors import StrettoError
from stretto.engine.client.waiting import PATIENCE
from stretto.engine.settings import Range, Settings
from stretto.skills.loading import load
from stretto.workers import failures, logs, preflight
from stretto.workers.enrolment import Enrolment
from stretto.workers.pools import all_pools
from stretto.workers.project_files import project_files
from stretto.workers.supervisor import PoolSupervisor


def main() -> int:
    link = socket.socket(fileno=int(sys.argv[1]))
    link.set_inheritable(False)
    with link.makefile("r") as lines:
        order = json.loads(lines.readline())

    def say(**news: object) -> None:
        link.sendall(f"{json.dumps(news)}\n".encode())

    sys.path[:0] = [folder for folder in order["path"] if folder not in sys.path]
    watched = order["watched"]
    try:
        settings = Settings(**order["settings"])
        registry = load(settings.skills, settings)
        registry.catalog  # noqa: B018  # Raises now for a skill that cannot be described.
        preflight.check(settings, PATIENCE)
    except StrettoError as error:
        say(error=str(error), files=project_files(error) if watched else [])
        return 2
    pools = order["pools"] or all_pools(settings, registry)
    say(pools=pools, files=project_files() if watched else [])
    Enrolment.temporary = True
    if order["pools"] and not watched:  # Chosen for one run, whose failure the command shows.
        logs.Logging.unprinted = (failures.log.name,)
    slots, parent = order["concurrency"], link.fileno()
    slots = Range(**slots) if isinstance(slots, dict) else slots
    return PoolSupervisor(settings, slots, lambda pool: say(ready=pool), parent).serve(pools)


if __name__ == "__main__":
    sys.exit(main())
