"""Skills that leave a mark when they start, so that a recovery can be timed from outside."""

import time
from pathlib import Path

from stretto import skill


@skill
def hang_once(marks: str) -> int:
    """Its first start never ends. Returns how many there have been."""
    starts = _mark(Path(marks))
    if starts == 1:
        time.sleep(3600)
    return starts


@skill
def mark(marks: str) -> int:
    return _mark(Path(marks))


def _mark(marks: Path) -> int:
    with marks.open("a") as file:
        file.write(f"{time.monotonic()}\n")
    return len(read(marks))


def read(marks: Path) -> list[float]:
    """When each start was, on the clock that a machine's processes share."""
    return [float(line) for line in marks.read_text().split()] if marks.exists() else []
