"""Skills that say one line each."""

import logging

from stretto import skill

log = logging.getLogger(__name__)


@skill
def printing(n: int) -> int:
    print("It has come to", n)
    return n + 1


@skill
def recording(n: int) -> int:
    log.warning("It has come to %d", n)
    return n + 1
