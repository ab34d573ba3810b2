"""The figures of who spent, and on which model. Each table adds up to the report's totals."""

from stretto.ops.audit.figures import LabelFigures, ModelFigures, TenantFigures
from stretto.ops.audit.tally import Spending, Tally


def tenants(tally: Tally) -> list[TenantFigures]:
    return [TenantFigures(name, *_figures(one)) for name, one in _ranked(tally.tenants)]


def groups(tally: Tally) -> list[LabelFigures]:
    return [
        LabelFigures(value, one.count, tally.failed_in_groups[value], *_figures(one)[1:])
        for value, one in _ranked(tally.groups)
    ]


def models(tally: Tally) -> list[ModelFigures]:
    """The last, which has no name, is what was spent otherwise, as by `ctx.charge`."""
    rest = tally.total()
    rest.count = 0
    for one in tally.models.values():
        rest.add(0, -one.tokens, -one.usd, -one.unpriced)
    others = [("", rest)] if any(_figures(rest)) else []
    return [ModelFigures(name, *_figures(one)) for name, one in _ranked(tally.models) + others]


def _ranked(table: dict[str, Spending]) -> list[tuple[str, Spending]]:
    return sorted(table.items(), key=lambda row: (-row[1].usd, -row[1].tokens, row[0]))


def _figures(one: Spending) -> tuple[int, int, float, int]:
    return one.count, one.tokens, round(one.usd, 9) or 0.0, one.unpriced
