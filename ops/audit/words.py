"""The report's chains and periods, as people read them."""

from collections.abc import Collection, Sequence
from datetime import datetime

from stretto.ops.audit.cycles import stretches
from stretto.ops.audit.figures import AuditReport
from stretto.ops.phrases import count, moment


def chain(skills: Sequence[str], fan_outs: Collection[int] = ()) -> str:
    """With fan-outs in brackets, and repeats folded."""
    fanned = set(fan_outs)
    links = [f"[{name}]" if at in fanned else name for at, name in enumerate(skills)]
    parts = []
    for cycle, times in stretches(links):
        text = " → ".join(cycle)
        if times > 1:
            text = f"({text}) ×{times:,}" if len(cycle) > 1 else f"{text} ×{times:,}"
        parts.append(text)
    return " → ".join(parts) or "(no calls)"


def scope(report: AuditReport) -> str:
    """Which runs it is about."""
    parts = [
        f"workflow {report.workflow}" if report.workflow is not None else "",
        f"tenant {report.tenant}" if report.tenant is not None else "",
        *(f"{name}={value}" for name, value in report.labels.items()),
        f"since {_moment(report.since)}" if report.since else "",
        f"until {_moment(report.until)}" if report.until else "",
    ]
    return ", ".join(filter(None, parts)) or "all of history"


def comparison(report: AuditReport) -> str:
    periods = report.comparison
    if not periods.runs_before:
        span = f"from {_moment(periods.before)} to {_moment(periods.since)}"
        return f"No run ended {span}, so there is no period to compare with."
    return (
        f"Compared: {count(periods.runs, 'run')} since {_moment(periods.since)} with "
        f"{count(periods.runs_before, 'run')} in the period of the same length before."
    )


def _moment(iso: str) -> str:
    """With its zone, since a page may be read far from where it was made."""
    time = datetime.fromisoformat(iso).astimezone()
    return f"{moment(time)} {time:%Z}"
