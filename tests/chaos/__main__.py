"""`make chaos`: a long storm, and a large backlog."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.chaos.backlog import drain_backlog
from tests.chaos.storm import storm
from tests.support.cluster import Cluster
from tests.support.servers import RedisServer

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
parser.add_argument("--runs", type=int, default=10_000)
parser.add_argument("--backlog", type=int, default=100_000)
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
options = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="stretto-chaos-"))
print(f"Seed {options.seed}. After a failure, the logs and workflows stay in {folder}.")
began = shown = time.monotonic()


def progress(text):
    global shown
    if time.monotonic() - shown > 10:
        shown = time.monotonic()
        print(f"{shown - began:5.0f} s  {text}", file=sys.stderr)


if options.runs:
    tally = storm(
        folder, options.seed, options.runs, lambda tally: progress(f"{tally['runs']} runs")
    )
    print("Every run agreed with the reference, and nothing leaked:", dict(sorted(tally.items())))
if options.backlog:
    (calm := folder / "backlog").mkdir()
    with (
        closing(RedisServer(calm / "redis")) as server,
        closing(Cluster(server.url, calm)) as cluster,
    ):
        repairs = drain_backlog(cluster, options.backlog, lambda n: progress(f"{n} queued"))
    print(f"A backlog of {options.backlog} steps caused {repairs} repairs.")
    if repairs:
        sys.exit(1)
shutil.rmtree(folder)
