"""`stretto logs`."""

import time
from typing import TYPE_CHECKING, Annotated

from typer import Option

from stretto.ops.cli import options, output
from stretto.ops.cli.run_address import RunAddress
from stretto.ops.phrases import moment

if TYPE_CHECKING:
    from stretto.engine.client.logs import LogLine

#: Seconds between looks at a run that is followed.
_PACE = 0.3


@options.including(RunAddress)
def logs(
    address: RunAddress,
    step: Annotated[
        str | None,
        Option("--step", metavar="STEP", help="An id, a path or a skill, with the steps in it."),
    ] = None,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Go on until the run ends. Ctrl-C leaves it running.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one object per line.")] = False,
) -> None:
    """Print what a run's steps have logged and printed."""
    after = 0
    with address.find() as run:
        while True:
            is_last = not follow or run.status().ended
            for line in run.logs(step, after=after):
                after = line.number
                if as_json:
                    output.write_json(line, one_line=True)
                else:
                    output.write(_text(line))
            if is_last:
                break
            time.sleep(_PACE)
    if not after:
        output.say("Nothing has been logged.")


def _text(line: "LogLine") -> str:
    """Its further lines are indented, so that none can pass for another record."""
    whose = f"{line.step} {line.skill} #{line.attempt}  " if line.step else ""
    source = f"{line.level.upper()} {line.source}" if line.level else line.source
    text = "\n".join(filter(None, (line.message, line.traceback))).replace("\n", "\n    ")
    return f"{moment(line.time)}  {whose}{source}: {text}"
