"""`stretto eval agent`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from stretto.commands import (
    BadUsage,
    Json,
    check_writable,
    require_model,
    reserve_stdout,
    say,
    write_json,
)
from stretto.skills.code.commands.options import valued
from stretto.skills.code.extra import require_extra


def agent(
    files: Annotated[
        list[Path],
        Argument(
            metavar="TASKS...", help="Files or folders of local, SWE-bench or HumanEval tasks."
        ),
    ],
    only: Annotated[
        list[str] | None, valued("--only", "ID", "A task's ID, or a pattern with *. It may repeat.")
    ] = None,
    limit: Annotated[
        int | None, Option("--limit", "-n", metavar="N", min=1, help="Only the first N tasks.")
    ] = None,
    repos: Annotated[
        Path | None,
        valued(
            "--repos",
            "DIR",
            "Your clones of the repositories that SWE-bench names.",
            exists=True,
            file_okay=False,
        ),
    ] = None,
    python: Annotated[
        str | None,
        valued(
            "--python",
            "PATH",
            "What runs the tests. It may hold {id}, {owner}, {name} and {version}.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only check that the tasks work here. It needs no model.")
    ] = False,
    no_check: Annotated[
        bool, Option("--no-check", help="Also try tasks whose tests do not work here.")
    ] = False,
    changes: Annotated[
        list[str] | None,
        valued("--set", "NAME=NUMBER", "For every variant, such as limits.usd=0.5."),
    ] = None,
    others: Annotated[
        list[str] | None,
        valued(
            "--variant",
            "NAME=NUMBER,…",
            "Also try, say, context_budget=4000,weights.graph=0. It may repeat.",
        ),
    ] = None,
    repeats: Annotated[int, valued("--repeat", "N", "Attempts at each task.", min=1, max=1000)] = 1,
    jobs: Annotated[
        int, Option("--jobs", "-j", metavar="N", min=1, max=64, help="Tasks at a time.")
    ] = 1,
    save: Annotated[
        Path | None, valued("--save", "FILE", "Store the report, as a baseline.")
    ] = None,
    baseline: Annotated[
        Path | None, valued("--baseline", "FILE", "A stored report to compare with.")
    ] = None,
    tolerance: Annotated[
        float, valued("--tolerance", "POINTS", "How far the resolve rate may fall.", min=0)
    ] = 0,
    growth: Annotated[float, valued("--growth", "PERCENT", "How far a cost may rise.", min=0)] = 20,
    predictions: Annotated[
        Path | None, valued("--predictions", "FILE", "Write them for the benchmark's own harness.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure the coding agent on tasks with hidden tests. It exits with 1 on a regression.

    It calls your language model, which may cost money, and changes none of your repositories.
    """
    require_extra()
    from stretto.skills.code.commands import trial_report, trial_run
    from stretto.skills.code.trials.comparison import Baseline, read_baseline, report
    from stretto.skills.code.trials.trial import Trial
    from stretto.skills.code.trials.variants import variants

    reserve_stdout()
    if dry_run and (no_check or save or baseline or predictions):
        raise BadUsage("--dry-run only checks the tasks. Give it no option about results.")
    tasks = trial_run.read_tasks(files, repos, only or (), limit)
    trial = Trial(tasks, variants(changes or (), others or ()), repeats, python, not no_check)
    earlier = None
    if baseline:
        earlier = Baseline(read_baseline(baseline, tasks), tolerance / 100, growth / 100)
    for file in filter(None, (save, predictions)):
        check_writable(file)
    if dry_run:
        trial_run.run(trial, jobs, dry_run=True)
        trial_report.write_check(trial, as_json)
        raise Exit(1 if trial.skipped else 0)

    model = require_model("plan")
    complete = trial_run.run(trial, jobs)
    found = report(model, trial.variants, trial.attempts, trial.skipped, earlier, complete=complete)
    if complete and not found.attempts:
        raise BadUsage(f"No task can be run here. {next(iter(trial.skipped.values()))}")
    write_json(found) if as_json else trial_report.write_report(found)
    if predictions:
        trial_run.write_predictions(predictions, trial, model)
    if save:
        trial_run.save(found, save, baseline)
    if errors := sum(one.status == "error" for one in found.attempts):
        say(f"{errors:,} of the runs failed with an error, and count as not resolved.")
    raise Exit(1 if found.regressions or errors or not complete else 0)
