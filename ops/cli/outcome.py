"""How `run`, `result` and `watch` end."""

from typing import Any

from stretto.engine.client.run import Run
from stretto.engine.errors import RunFailed
from stretto.ops.cli import output


def result_of(run: Run, timeout: float | None = None, *, verbose: bool = False) -> Any:
    """Wait for the output. With `verbose`, a failure is preceded by the skill's traceback."""
    try:
        return run.result(timeout)
    except RunFailed as failure:
        if verbose and failure.traceback:
            output.say(failure.traceback.rstrip())
        raise
