"""The report's figures, as people read them."""

from collections.abc import Collection, Sequence
from datetime import datetime

from stretto.ops.audit.cycles import stretches
from stretto.ops.audit.figures import Report
from stretto.ops.cli import phrases
from stretto.ops.cli.phrases import count


def number(value: int) -> str:
    return f"{value:,}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e6:.0f} µs" if 0 < seconds < 0.001 else phrases.duration(seconds)


def dollars(usd: float) -> str:
    return phrases.cost(0, float(f"{usd:.3g}") if usd < 0.1 else usd)[0] if usd > 0 else "$0"


def size(length: int) -> str:
    if length < 1000:
        return count(length, "byte")
    return f"{length / 1e3:.0f} kB" if length < 1e6 else f"{length / 1e6:,.1f} MB"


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


def scope(report: Report) -> str:
    """Which runs it is about."""
    parts = [
        f"workflow {report.workflow}" if report.workflow is not None else "",
        f"tenant {report.tenant}" if report.tenant is not None else "",
        f"since {_moment(report.since)}" if report.since else "",
        f"until {_moment(report.until)}" if report.until else "",
    ]
    return ", ".join(filter(None, parts)) or "all of history"


def comparison(report: Report) -> str:
    periods = report.comparison
    if not periods.runs_before:
        span = f"from {_moment(periods.before)} to {_moment(periods.since)}"
        return f"No run ended {span}, so there is no period to compare with."
    return (
        f"Compared: {count(periods.runs, 'run')} since {_moment(periods.since)} with "
        f"{count(periods.runs_before, 'run')} in the period of the same length before."
    )


def _moment(iso: str) -> str:
    return phrases.moment(datetime.fromisoformat(iso))
