"""`stretto doctor`."""

import typer

from stretto.ops.cli import options, output
from stretto.ops.cli.exits import Code
from stretto.ops.cli.service import connect


def doctor(url: options.Url = None, as_json: options.Json = False) -> None:
    """Check Redis, workers, timers, history and runs. Exits with 1 on a problem."""
    from stretto.ops.doctor.examine import CHECKS, examine

    with connect(url) as service:
        findings = examine(service.services)
    healthy = all(finding.level != "problem" for finding in findings)
    if as_json:
        output.write_json({"healthy": healthy, "findings": findings})
    else:
        for part in CHECKS:
            own = [one for one in findings if one.part == part]
            lines = [f"{one.level:8} {part}: {one.cause}\n{'':8} Fix: {one.fix}" for one in own]
            output.write("\n".join(lines) or f"{'ok':8} {part}")
    raise typer.Exit(Code.DONE if healthy else Code.FAILED)
