"""A schedule fires each second while backfills race it. Each of its times has exactly one run."""

import time
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from stretto import Context, RunNotFound, skill

_TICKING = {
    "name": "ticking",
    "schedule": {"cron": "@every 1s", "overlap": "allow"},
    "steps": {"skill": "note_time", "with": {"at": "${run.scheduled_at}"}},
}


@skill
def note_time(ctx: Context, at: str):
    with Path("ticks").open("a") as ticks:
        ticks.write(f"{datetime.fromisoformat(at).timestamp():.0f} {ctx.run_id}\n")
    return at


def tick(user, over):
    """It lasts as long as the storm."""
    (notes := user.cluster.folder / "ticks").touch()

    def runs_by_time():
        found = defaultdict(set)
        for second, id in map(str.split, notes.read_text().split("\n")[:-1]):
            found[int(second)].add(id)
        return found

    def backfill(since, until):
        user.insist(schedule.backfill, *(datetime.fromtimestamp(t, UTC) for t in (since, until)))

    user.insist(user.client.deploy, _TICKING)
    schedule, first = user.client.schedule("ticking"), int(time.time())
    while not over.wait(10):
        backfill(max(first, time.time() - 60), time.time() + 1)

    calm = time.time() + 1
    user.wait_until(lambda: max(runs_by_time(), default=0) > calm, "the schedule to fire by itself")
    user.insist(schedule.pause)
    times = range(first, int(time.time()))
    for start in times[::1000]:
        backfill(start, min(start + 1000, times.stop))
    try:
        user.wait_until(lambda: runs_by_time().keys() >= set(times), "a run for each time")
    except TimeoutError:
        raise RunNotFound(f"No run for {sorted(set(times) - runs_by_time().keys())}.") from None
    for second, ids in runs_by_time().items():
        assert len(ids) == 1, (second, ids)
        run = user.adopt(user.insist(user.client.get, *ids))
        assert datetime.fromisoformat(user.result(run)).timestamp() == second
