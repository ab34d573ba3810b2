"""`stretto audit`, also installed as `chain_audit`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from stretto.ops.cli import options, output
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.service import settings_from
from stretto.ops.phrases import count

if TYPE_CHECKING:
    from stretto.engine.archive.history.store import History
    from stretto.engine.settings import Settings
    from stretto.ops.audit.figures import AuditReport


def _time(text: str) -> datetime:
    from stretto.ops.audit.period import InvalidPeriod, parse_time

    try:
        return parse_time(text)
    except InvalidPeriod as error:
        raise BadParameter(str(error)) from None


def audit(
    since: Annotated[
        datetime | None,
        Option(
            metavar="WHEN",
            parser=_time,
            help="Only runs that ended since then: 7d (ago), a date or an ISO time.",
        ),
    ] = None,
    until: Annotated[
        datetime | None, Option(metavar="WHEN", parser=_time, help="Only those that ended before.")
    ] = None,
    workflow: Annotated[
        str | None, Option(metavar="NAME", help="Only those of this workflow.")
    ] = None,
    tenant: Annotated[str | None, Option(metavar="NAME", help="Only this tenant's.")] = None,
    label: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Only those with this label. It may repeat."),
    ] = None,
    group_by: Annotated[
        str | None, Option(metavar="LABEL", help="Add a table with a row for each of its values.")
    ] = None,
    top: Annotated[
        int, Option(metavar="N", min=1, help="How many rows a table shows. JSON and CSV have all.")
    ] = 20,
    url: options.Url = None,
    as_json: options.Json = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Write a page with charts.")
    ] = None,
) -> None:
    """Report on past runs: their chains, skills and guards, and what needs a look."""
    from stretto.engine.client.selection import read_labels
    from stretto.ops.audit import words
    from stretto.ops.audit.render import spreadsheet
    from stretto.ops.cli import audit_report

    if as_json and as_csv:
        raise BadUsage("Give --json or --csv, not both.")
    settings = settings_from(url)
    source = _from_api if settings.remote and not settings.history_url else _from_history
    filters = {"workflow": workflow, "tenant": tenant, "labels": read_labels(label or ())}
    report = source(settings, since=since, until=until, group_by=group_by, **filters)
    if html:
        _write_page(report, top, html)
    if as_json:
        output.write_json(report)
    elif as_csv:
        output.write(spreadsheet.as_csv(report).removesuffix("\n"))
    elif not report.runs:
        output.say(f"No runs were found ({words.scope(report)}).")
    elif not html:
        audit_report.write(report, top)


def _from_api(
    settings: "Settings", since: datetime | None, until: datetime | None, **filters: Any
) -> "AuditReport":
    from contextlib import closing

    from stretto.engine.client.remote.connection import ApiConnection, view
    from stretto.engine.client.selection import label_texts
    from stretto.ops.audit.figures import AuditReport

    filters["label"] = label_texts(filters.pop("labels"))
    period = {"since": since and since.isoformat(), "until": until and until.isoformat()}
    with closing(ApiConnection(str(settings.url), settings.api_key, settings.home)) as api:
        return view(AuditReport, api.get("/v1/audit", **period, **filters))


def _from_history(settings: "Settings", **filters: Any) -> "AuditReport":
    from contextlib import closing

    from rich.console import Console

    from stretto.engine.archive.archive import LocalHistory
    from stretto.engine.archive.history.errors import HistoryError
    from stretto.engine.errors import Unreachable
    from stretto.engine.settings import redacted
    from stretto.ops.audit.backlog import await_copies
    from stretto.ops.audit.report import report

    console = Console(stderr=True)  # Which shows a status only on a terminal.
    with console.status("Waiting for the latest runs to reach history"):
        missing = await_copies(settings)
    if missing:
        output.say(
            f"History lacks {count(missing, 'run')} that ended. Workers copy them there: "
            "check that one is running, and what its log says."
        )
    try:
        with (
            closing(LocalHistory(settings)) as archive,
            console.status("Reading history") as status,
        ):
            history = archive.open()
            if settings.url and not settings.history_url:
                _require_same_history(settings, history)
            if not history:
                raise Unreachable(
                    f"There is no history at {redacted(settings.history)}. Run a workflow in this "
                    "folder first, or set STRETTO_HISTORY_URL to the database that the workers use."
                )
            return report(history, **filters, progress=lambda n: status.update(f"Read {n:,} runs"))
    except HistoryError as error:
        raise Unreachable(f"{error}\nCheck the database and STRETTO_HISTORY_URL.") from None


def _require_same_history(settings: "Settings", history: "History | None") -> None:
    """The folder's own runs must not pass for those of the Redis that was named."""
    from contextlib import closing, suppress

    from stretto.engine.archive.archive import kept_elsewhere
    from stretto.engine.errors import RedisRefused, Unreachable
    from stretto.engine.ledger.ledger import Ledger

    place = None
    # History can be read while Redis is down.
    with suppress(Unreachable, RedisRefused), closing(Ledger(settings, 0)) as ledger:
        place = kept_elsewhere(ledger, settings.history, history)
    if place:
        raise Unreachable(
            f"This Redis keeps its history in {place}, and not in this folder. Set "
            "STRETTO_HISTORY_URL to that database, or give --url the address of the API."
        )


def _write_page(report: "AuditReport", top: int, path: Path) -> None:
    from stretto.ops.audit.render.page import as_html

    try:
        path.write_text(as_html(report, top), "utf-8")
    except OSError as error:
        raise BadUsage(
            f"Cannot write {path}: {error.strerror}. Give --html another file."
        ) from None
    output.say(f"Wrote {path}.")
