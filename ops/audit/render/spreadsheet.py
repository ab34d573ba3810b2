"""The report as one CSV table, whose first column names the part that a row belongs to."""

import csv
import io
import unicodedata
from dataclasses import asdict
from typing import Any

from stretto.ops.audit.figures import AuditReport
from stretto.ops.audit.render.sheets import sheets

_TOTALS = ("runs", "succeeded", "failed", "cancelled", "calls", "tokens", "usd", "unpriced")
#: New columns go at the end, where they move no other.
_LAST = ("requests", "unpriced")
#: These have their place among the totals.
_ENDINGS = ("failed", "cancelled")
_FORMULA_SIGNS = ("=", "+", "-", "@")


def as_csv(report: AuditReport) -> str:
    rows = [{"table": "totals", **{name: getattr(report, name) for name in _TOTALS}}]
    rows += ({"table": "findings", **asdict(finding)} for finding in report.findings)
    # The same for every report, so that a script can count on them.
    names = ["table", "name", "chain", "kind", "subject", "message", "run"]
    for sheet in sheets(report):
        shown = [column.name for column in sheet.columns]
        shown += ["unpriced"] if "usd" in shown else []
        if sheet.name != "groups":  # Not every report has it, and it has no column of its own.
            names += (name for name in shown if name not in _ENDINGS)
        rows += ({"table": sheet.name, **{name: row[name] for name in shown}} for row in sheet.rows)
    text = io.StringIO()
    columns = [name for name in dict.fromkeys([*names, *_TOTALS]) if name not in _LAST]
    writer = csv.DictWriter(text, [*columns, *_LAST], lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """Text on one line that no spreadsheet takes for a formula, even one that splits at `;`."""
    if not isinstance(value, str):
        return value
    return ";".join(map(_inert_part, " ".join(value.split()).split(";")))


def _inert_part(text: str) -> str:
    # Some spreadsheets obey the full-width signs too, and look past spaces and quotes.
    start = unicodedata.normalize("NFKC", text).lstrip(' "')
    return f"'{text}" if start.startswith(_FORMULA_SIGNS) else text
