"""Gives an evaluation of the agent its tasks, its workers and its files."""

import json
import os
import signal
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from stretto.commands import BadUsage, read_rows, say, temporary_workers, warn
from stretto.skills.code.commands.trial_report import TrialProgress
from stretto.skills.code.index.paths import INDEXES
from stretto.skills.code.pack.access import ROOTS
from stretto.skills.code.tools import sandbox
from stretto.skills.code.trials.layouts.reading import choose, task_of
from stretto.skills.code.trials.predictions import predictions
from stretto.skills.code.trials.results import TrialReport
from stretto.skills.code.trials.tasks import Task
from stretto.skills.code.trials.trial import Trial
from stretto.skills.code.workspace.places import WORKSPACES


def read_tasks(
    paths: Sequence[Path], clones: Path | None, only: Sequence[str], limit: int | None
) -> list[Task]:
    placed = (
        (place, task_of(row, place, file.parent, clones))
        for path in paths
        for file, place, row in read_rows(path)
        if not (path.is_dir() and {"format", "attempts"} <= row.keys())  # Skip a saved baseline.
    )
    return choose(placed, only, limit)


def run(trial: Trial, jobs: int, *, dry_run: bool = False) -> bool:
    """A dry run only checks the tasks. False if it was interrupted."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if (isolation := sandbox.require()) != sandbox.ISOLATED:
        warn([f"The tasks' code will run with your rights. Sandbox: {isolation}."])
    with ExitStack() as stack:
        temporary = TemporaryDirectory(prefix="stretto-", ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(temporary)).resolve()
        progress = stack.enter_context(TrialProgress(trial, checking=dry_run))
        client = None
        if not dry_run:
            os.environ[ROOTS] = str(folder)
            os.environ[WORKSPACES] = str(folder / "workspaces")
            os.environ.pop(INDEXES, None)  # So that each index is deleted with its repository.
            client = stack.enter_context(temporary_workers(jobs))
        try:
            trial.run(client, folder, jobs, progress.tell)
        except KeyboardInterrupt:
            if not client:
                raise
            say("Interrupted. The report has the attempts that had ended.")
            return False
    return True


def save(report: TrialReport, file: Path, baseline: Path | None) -> None:
    """A baseline is never replaced by a report that is partial, or has just failed against it."""
    if file.exists() and not report.complete:
        say(f"{file} is left as it was, since this report is partial.")
    elif report.regressions and baseline and file.exists() and file.samefile(baseline):
        say(f"{file} is left as it was. To accept the regression, drop --baseline.")
    else:
        _write(file, json.dumps(asdict(report), indent=1) + "\n")


def write_predictions(file: Path, trial: Trial, model: str) -> None:
    rows = predictions(trial.tasks, trial.attempts, model)
    _write(file, "".join(f"{json.dumps(row)}\n" for row in rows))


def _write(file: Path, text: str) -> None:
    try:
        file.write_text(text, "utf-8")
    except OSError as error:
        raise BadUsage(f"Cannot write {file}: {error.strerror}.") from None
