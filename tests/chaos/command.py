"""Runs workflows of every kind through a storm of faults, and then drains a large backlog."""

import argparse
import logging
import random
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.chaos.backlog import drain_backlog
from tests.chaos.storm.network import Network
from tests.chaos.storm.storm import storm
from tests.support.cluster import Cluster
from tests.support.servers import RedisServer


class Progress:
    def __init__(self):
        self._began = self._shown = time.monotonic()

    def __call__(self, text):
        if time.monotonic() - self._shown > 10:
            self._shown = time.monotonic()
            print(f"{self._shown - self._began:5.0f} s  {text}", file=sys.stderr)


def backlog_is_calm(folder, steps, progress):
    folder.mkdir()
    with (
        closing(RedisServer(folder / "redis")) as server,
        closing(Cluster(server.url, folder)) as cluster,
    ):
        repairs = drain_backlog(cluster, steps, lambda queued: progress(f"{queued:,} queued"))
    print(f"A backlog of {steps:,} steps caused {repairs} repairs.")
    return not repairs


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--runs", type=int, default=25_000, help="at least so many workflows")
    parser.add_argument("--backlog", type=int, default=100_000, help="in steps")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()

    sys.stdout.reconfigure(line_buffering=True)
    logging.getLogger("stretto").setLevel(logging.ERROR)  # Clients would tell of every outage.
    network, progress = Network(), Progress()
    folder = Path(tempfile.mkdtemp(prefix="stretto-chaos-"))
    print(f"Seed {options.seed}. After a failure, the logs and databases stay in {folder}.")
    if options.runs:
        scorecard = storm(network, folder, options.seed, options.runs, progress)
        print(f"\n{scorecard}\n")
        if not scorecard.passed:
            sys.exit(1)
    if options.backlog and not backlog_is_calm(folder / "backlog", options.backlog, progress):
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
