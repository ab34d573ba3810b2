"""`stretto eval router`."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from stretto.ops.cli import exits, options, output
from stretto.ops.cli.commands.route import Router

if TYPE_CHECKING:
    from stretto.ops.evaluation.router import RouterReport

#: Seconds between the lines that say how far it is.
_REPORT_EVERY = 5


def router(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="A folder with skills.jsonl and queries.jsonl, or .csv.")
    ],
    router: Router = "hybrid",
    ask: Annotated[
        bool, Option("--ask", help="Put close calls to the language model. It may cost money.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Measure a router's accuracy and speed on labelled queries."""
    from stretto.engine.settings import Settings
    from stretto.ops.evaluation.dataset import Dataset
    from stretto.ops.evaluation.router import evaluate

    settings, data = Settings.load(), Dataset.read(folder)
    if ask and not settings.models.chain():
        raise exits.BadUsage("--ask needs a language model. Set one in stretto.toml, at [models].")
    with ExitStack() as stack:
        asker = None
        if (ask or router == "llm") and settings.models.chain():
            from stretto.ops.evaluation.asking import inline_asker

            asker = stack.enter_context(inline_asker(settings))
        output.say(f"Routing {len(data.queries):,} queries among {len(data.skills):,} skills.")
        progress = _counter(len(data.queries))
        report = evaluate(
            data, router, embed_model=settings.embed_model, ask=asker, progress=progress
        )
    if as_json:
        output.write_json(report)
    else:
        _write_router_report(report)


def _counter(total: int) -> Callable[[int], None]:
    due = time.monotonic() + _REPORT_EVERY

    def tell(done: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _REPORT_EVERY
            output.say(f"  {done:,} of {total:,}")

    return tell


def _write_router_report(report: "RouterReport") -> None:
    from stretto.compose.hints import shorten

    shares = {
        "Accuracy": report.accuracy,
        "Top five": report.top5,
        "Routed correctly": report.routed_accuracy,
        "Out-of-scope recall": report.out_of_scope_recall,
        "Escalated": report.escalated,
    }
    output.write_table(
        [
            ("Router", report.router),
            *((f"Ranked {count:,}", method) for method, count in report.methods.items()),
            *((name, "-" if share is None else f"{share:.1%}") for name, share in shares.items()),
            ("Latency", ", ".join(f"{k} {ms:,.1f} ms" for k, ms in report.latency_ms.items())),
        ]
    )
    if report.confusions:
        rows = [
            (one.expected, one.got or "-", str(one.count), shorten(one.example))
            for one in report.confusions
        ]
        output.write("")
        output.write_table([("EXPECTED", "GOT", "COUNT", "EXAMPLE"), *rows])
