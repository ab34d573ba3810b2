"""`stretto eval code`."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Annotated

from typer import Option

from stretto.commands import Json, say, write, write_json, write_table
from stretto.skills.code.commands import options
from stretto.skills.code.commands.options import valued
from stretto.skills.code.commands.updating import index_of, progress_printer, update

if TYPE_CHECKING:
    from stretto.skills.code.evaluation.evaluate import SearchEvaluation


def code(
    repo: options.Repo = options.HERE,
    commits: Annotated[
        int, valued("--commits", "N", "How many of the latest to ask.", min=1, max=5000)
    ] = 200,
    before: Annotated[
        bool, Option("--before", help="Search the files as they were before those commits.")
    ] = False,
    changes: Annotated[
        list[str] | None,
        valued(
            "--set", "NAME=NUMBER", "Try another weight, such as weights.history=0. It may repeat."
        ),
    ] = None,
    rerank: Annotated[bool, Option("--rerank", help="Reorder with a cross-encoder.")] = False,
    as_json: Json = False,
) -> None:
    """Measure how often a commit's message finds a file that it changed, beside plain BM25."""
    index = index_of(repo)

    from stretto.skills.code.evaluation.evaluate import evaluate, require_history
    from stretto.skills.code.numbers import named_numbers
    from stretto.skills.code.retrieval.tuning import Tuning

    tuning = Tuning().changed(named_numbers(changes or ()))
    require_history(index.root)
    update(index)
    report = evaluate(
        index,
        commits=commits,
        before=before,
        tuning=tuning,
        rerank=rerank,
        progress=progress_printer(),
    )
    for note in report.notes:
        say(note)
    write_json(report) if as_json else _write(report)


def _write(report: "SearchEvaluation") -> None:
    rows = [
        (name, *(f"{share:.1%}" for share in astuple(scores)))
        for name, scores in (("Stretto", report.search), ("BM25", report.bm25))
    ]
    write_table([("", "TOP 1", "TOP 3", "TOP 5"), *rows])
    margin = "" if report.margin is None else f" (±{100 * report.margin:.1f}, at 95%)"
    write("")
    write_table(
        [
            ("Gain in the top 5", f"{100 * report.gain:+.1f} points{margin}"),
            ("Commits asked", f"{report.queries:,}"),
            ("Older commits known", f"{report.history:,}"),
            ("Files", f"{report.files:,}"),
            ("Latency", ", ".join(f"{k} {ms:,.0f} ms" for k, ms in report.latency_ms.items())),
        ]
    )
