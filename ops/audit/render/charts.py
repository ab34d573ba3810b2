"""Charts as inline SVG, for any page that includes `templates/charts.css`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from stretto.compose.hints import shorten
from stretto.ops import phrases
from stretto.ops.audit import words
from stretto.ops.audit.figures import AuditReport, Errors, Length

_MOST_BARS = 8
_MOST_COLUMNS = 12
_LONGEST_LABEL = 160


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    value: float
    #: The value, in words.
    text: str
    #: How much of it is bad, and so has another colour.
    bad: float = 0


@cache
def templates() -> Environment:
    return Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def bars(title: str, items: Iterable[Bar], legend: Sequence[str] = ()) -> Markup:
    """The largest few, lying down. `legend` names the good part and the bad. Empty if all are 0."""
    largest = sorted(items, key=lambda bar: -bar.value)[:_MOST_BARS]
    return _draw("bars", title, [bar for bar in largest if bar.value > 0], legend)


def columns(title: str, items: Sequence[Bar]) -> Markup:
    """All of them, standing, in their order."""
    return _draw("columns", title, items, ())


def charts(report: AuditReport) -> dict[str, list[Markup]]:
    """By the part of the report that they show."""
    number, skills = phrases.number, report.skills
    chains = (
        Bar(
            words.chain(c.skills, c.fan_outs),
            c.count,
            number(c.count),
            c.count * (1 - c.success_rate),
        )
        for c in report.chains[:_MOST_BARS]
    )
    calls = (Bar(s.name, s.calls, number(s.calls), s.failures) for s in skills)
    times = (Bar(s.name, s.run_time_total, phrases.duration(s.run_time_total)) for s in skills)
    moves = (Bar(f"{t.source} → {t.target}", t.count, number(t.count)) for t in report.transitions)
    depths = [Bar(str(d.depth), d.count, number(d.count)) for d in report.plan_depths]
    drawn = {
        "chains": [bars("Runs by chain", chains, ("succeeded", "failed or cancelled"))],
        "skills": [
            bars("Calls", calls, ("others", "failed")),
            bars("Run time", times),
            bars("Cost", (Bar(s.name, s.usd, phrases.dollars(s.usd)) for s in skills)),
        ],
        "lengths": [columns("Runs by links in the chain", _binned(report.lengths))],
        "transitions": [bars("Commonest transitions", moves)],
        "errors": [bars("Failures by kind", _by_kind(report.errors))],
        "refusals": [bars("Refusals by kind", _by_kind(report.refusals))],
        "plan_depths": [columns("Runs by deepest plan", depths)],
        "routing": [
            bars("Routes by tier", (Bar(t.tier, t.count, number(t.count)) for t in report.routing))
        ],
    }
    return {part: [chart for chart in some if chart] for part, some in drawn.items()}


def _draw(kind: str, title: str, items: Sequence[Bar], legend: Sequence[str]) -> Markup:
    if not (most := max((bar.value for bar in items), default=0)):
        return Markup()
    chart = templates().get_template(f"{kind}.html")
    labels = [shorten(bar.label, _LONGEST_LABEL) for bar in items]
    return Markup(chart.render(title=title, bars=items, labels=labels, most=most, legend=legend))


def _by_kind(errors: Iterable[Errors]) -> list[Bar]:
    kinds: Counter[str] = Counter()
    for error in errors:
        kinds[error.kind] += error.count
    return [Bar(kind, count, phrases.number(count), count) for kind, count in kinds.items()]


def _binned(lengths: Sequence[Length]) -> list[Bar]:
    """A column for each length, gaps included, and one for all that are far longer."""
    if not lengths:
        return []
    first, longest = lengths[0].links, lengths[-1].links
    last = min(longest, first + _MOST_COLUMNS - 1)
    runs: Counter[int] = Counter()
    for length in lengths:
        runs[min(length.links, last)] += length.count
    more = "+" if last < longest else ""
    labels = {links: str(links) for links in range(first, last)} | {last: f"{last}{more}"}
    return [
        Bar(label, runs[links], phrases.number(runs[links]) if runs[links] else "")
        for links, label in labels.items()
    ]
