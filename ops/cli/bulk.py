"""How a command acts on one run, or on all that fit its filters."""

import sys
import time
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from stretto.ops.cli import output
from stretto.ops.cli.exits import BadUsage, Code, Unfinished
from stretto.ops.cli.run_address import RunAddress
from stretto.ops.cli.run_filters import FilterOptions
from stretto.ops.cli.service import connect
from stretto.ops.phrases import BULK_WORDS, count

if TYPE_CHECKING:
    from stretto.engine.client.bulk import BulkResult

_REASONS_SHOWN = 5
#: Seconds between two lines of progress.
_PACE = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class RunTargets(FilterOptions):
    id: Annotated[
        str | None, Argument(metavar="[RUN]", help="A run's ID. Leave it out with filters.")
    ] = None
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False

    def one(self) -> RunAddress | None:
        """The run that an ID or a key names by itself. None if filters choose the runs."""
        given = {name for name, value in self.filters().items() if value not in (None, False)}
        if self.id is not None and given - {"tenant"}:
            raise BadUsage("Give a run's ID or filters, not both.")
        if self.id is None and not given:
            raise BadUsage("Give a run's ID, its --key, or filters such as --label or --status.")
        if self.id is None and given - {"tenant"} != {"key"}:
            return None
        return RunAddress(id=self.id or "", key=self.key, tenant=self.tenant, url=self.url)

    def act_on_all(self, action: str, as_json: bool) -> None:
        from stretto.engine.client.bulk import BulkAction, BulkJob, check_narrowed
        from stretto.engine.client.selection import Selection

        selection, words = check_narrowed(Selection.of(self.filters())), BULK_WORDS[action]
        with connect(self.url) as service:
            job = BulkJob(service.client.transport, BulkAction(action), selection)
            output.say(f"Found {count(job.count, 'run')} {words.scope}.")
            if job.count:
                self.confirm(f"{words.verb} {count(job.count, 'run')}?")
            progress = _ProgressLines()
            try:
                result = job.run(progress)
            except KeyboardInterrupt:
                raise Unfinished(
                    f"Interrupted after at least {progress.done:,} of {job.count:,}. "
                    "Give the same command for the rest."
                ) from None
        _report(result, words.done, as_json)
        if result.failed or (action == BulkAction.DELETE and result.skipped):
            raise Exit(Code.FAILED)

    def confirm(self, question: str) -> None:
        if self.yes:
            return
        output.say(f"{question} [y/N]")
        if not (answer := sys.stdin.readline()):
            raise BadUsage("Nobody answered, so nothing was done. Give --yes to go ahead.")
        if answer.strip().lower() not in ("y", "yes"):
            raise Unfinished("Nothing was done.")


class _ProgressLines:
    def __init__(self) -> None:
        self.done = 0
        self._said = 0.0

    def __call__(self, done: int, total: int) -> None:
        self.done = done
        if done < total and time.monotonic() - self._said >= _PACE:
            self._said = time.monotonic()
            output.say(f"{done:,} of {total:,}…")


def _report(result: "BulkResult", verb: str, as_json: bool) -> None:
    if as_json:
        output.write_json(result)
    elif result.matched or result.skipped:
        output.write(f"{verb} {count(result.done, 'run')}.")
        for heading, reasons in (("Skipped", result.skipped), ("Failed on", result.failed)):
            if reasons:
                more = " (--json lists them all)" if len(reasons) > _REASONS_SHOWN else ""
                output.write(f"{heading} {count(len(reasons), 'run')}{more}:")
            for id, reason in islice(reasons.items(), _REASONS_SHOWN):
                output.write(f"  {id}: {reason}")
