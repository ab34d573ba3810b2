"""`stretto code index`."""

import signal
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from stretto.commands import Json, say, setting, write, write_json
from stretto.skills.code.commands import options
from stretto.skills.code.commands.options import valued
from stretto.skills.code.commands.updating import index_of, progress_printer, update
from stretto.skills.code.wording import counted, listed

if TYPE_CHECKING:
    from stretto.skills.code.index.index import Index
    from stretto.skills.code.index.records import UpdateReport

#: How many renames, and how many files that are left out for one reason, are named.
_NAMED = 3


def index(
    repo: options.Repo = options.HERE,
    watch: Annotated[bool, Option("--watch", help="Go on, and follow every edit.")] = False,
    by: Annotated[
        Literal["stat", "git", "hash"],
        Option("--by", help="Find changes by asking git, by each hash, or by size and time."),
    ] = "stat",
    rebuild: Annotated[bool, Option("--rebuild", help="Start from nothing.")] = False,
    vectors: Annotated[
        bool, Option("--vectors", help="Embed the code too. It needs the extra `embed`.")
    ] = False,
    runtime: Annotated[
        list[Path] | None,
        valued(
            "--runtime",
            "FILE",
            "Add a coverage report, a profile or a log with tracebacks. It may repeat.",
        ),
    ] = None,
    hold: options.Hold = None,
    workers: Annotated[
        int | None,
        valued(
            "--workers",
            "N",
            "0 works in this process. By default, one per core if there is much to do.",
            min=0,
            max=64,
        ),
    ] = None,
    skipped: Annotated[bool, Option("--skipped", help="List all that is left out.")] = False,
    workflow: Annotated[
        bool, Option("--workflow", help="Only print the workflow, for use on your own workers.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make a repository's index, or bring it up to date."""
    began, kept = time.monotonic(), index_of(repo)
    if workflow:
        from stretto.skills.code.index.index import WORKFLOW

        write(WORKFLOW.read_text().rstrip())
        return
    if rebuild:
        kept.rebuild()
    report = update(kept, by, hold or 0, workers)
    _embed(kept, vectors)
    for file in runtime or ():
        from stretto.skills.code.retrieval.reports.ingest import ingest

        say(ingest(kept, file))
    with kept.read() as reader:
        left_out = reader.skipped()
    if as_json:
        files = {"skipped_files": left_out} if skipped else {}
        write_json({**asdict(report), "index": str(kept.file), **files}, one_line=watch)
    else:
        write(f"{_headline(report)} It took {time.monotonic() - began:.1f} s.")
        _write_notes(report, left_out, None if skipped else _NAMED)
    if watch:
        _watch(kept, report, as_json)


def _watch(index: "Index", first: "UpdateReport", as_json: bool) -> None:
    from stretto.skills.code.index.watching import watch

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        say(f"Watching {index.root}. Ctrl-C stops.")
        for report in watch(index):
            if report.snapshot == first.snapshot:
                continue
            _embed(index, wanted=False)
            write_json(report, one_line=True) if as_json else write(_headline(report))


def _embed(index: "Index", wanted: bool) -> None:
    """An index that has vectors keeps them up to date."""
    from stretto.skills.code.errors import NoModel
    from stretto.skills.code.retrieval.indexes.vectors import embed, has_vectors

    with index.read() as reader:
        if not (wanted or has_vectors(reader)):
            return

    model, tell = setting("embed_model"), progress_printer()
    try:
        embed(index, model, lambda n, of: tell(100 * n / of, f"Embedding: {n:,} of {of:,} chunks"))
    except NoModel as error:
        if wanted or (model or "").strip().lower() != "none":
            raise
        say(f"{error} The new code has no vectors.")


def _headline(report: "UpdateReport") -> str:
    counts = {"added": report.added, "changed": report.changed, "removed": report.removed}
    news = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    files = counted(report.files, "file")
    return f"Snapshot {report.snapshot} has {files}: {news or 'no changes'}."


def _write_notes(report: "UpdateReport", left_out: dict[str, str], most: int | None) -> None:
    notes = {"Renamed": [f"{old} to {new}" for old, new in report.renamed.items()]}
    for path, reason in left_out.items():
        notes.setdefault(f"Skipped, {reason}", []).append(path)
    for heading, names in notes.items():
        if names and most is None:
            write("\n  ".join([f"{heading}:", *names]))
        elif names and most:
            write(f"{heading}: {listed(names, most)}")
    if broken := report.with_syntax_errors:
        write(f"Files with syntax errors, which are indexed around them: {broken:,}")
