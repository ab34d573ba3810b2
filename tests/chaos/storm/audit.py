"""Once all is quiet, compares history with what users were told and with what was really spent.

It reads PostgreSQL itself. The truth about spending is the provider's bill, and the skills' own
record of their starts.
"""

from collections import Counter, defaultdict

import psycopg
from psycopg.rows import namedtuple_row

from tests.chaos.storm.scorecard import LOST, OVER_BUDGET, WRONG
from tests.chaos.storm.workloads.models import TEAM_QUOTA, payer
from tests.chaos.storm.workloads.stamps import PRICE
from tests.support import calls

#: Dollars for one start of each skill that costs any.
_PRICES = {"stamp": PRICE, "guarded": 0.001}
_ROUNDING = 1e-6


def audit(testbed, scorecard):
    with psycopg.connect(testbed.history_url, row_factory=namedtuple_row) as database:
        query = "SELECT id, key, parent, status, tokens, usd FROM stretto_runs"
        history = {row.id: row for row in database.execute(query)}
    spent = _spending(testbed, history)
    runs_by_key = Counter(row.key for row in history.values() if row.key)
    teams = Counter()
    for kind, info, limits, _ in scorecard.receipts:
        if not (row := history.get(info.id)):
            scorecard.find(kind, LOST, f"Run {info.id} is not in history.")
            continue
        if row.status != info.status:
            scorecard.find(kind, WRONG, f"Run {info.id} {info.status}, but history has {row}.")
        if runs_by_key[row.key] > 1:
            scorecard.find(kind, WRONG, f"The key {row.key} started several runs.")
        for unit, amount in spent[info.id].items():
            # What is not booked could be spent again, under this limit or a quota.
            booked, limit = getattr(row, unit), limits.get(unit, float("inf"))
            if amount > min(booked, limit) + _ROUNDING:
                evidence = f"Run {info.id} spent {amount} {unit}: {booked=}, {limit=}."
                scorecard.find(kind, OVER_BUDGET, evidence)
        if team := info.labels.get("team"):
            teams[kind, info.tenant, team] += spent[info.id]["tokens"]
    for (kind, _, team), tokens in teams.items():
        if tokens > TEAM_QUOTA:
            scorecard.find(kind, OVER_BUDGET, f"Team {team} spent {tokens} of {TEAM_QUOTA} tokens.")


def _spending(testbed, history):
    """By run, with that of its children."""
    spent = defaultdict(Counter)

    def charge(id, **amounts):
        while id in history:
            spent[id].update(amounts)
            id = history[id].parent

    for id in history:
        for call in calls.read(testbed.folder, id):
            charge(id, usd=_PRICES.get(call.skill, 0))
    for request, tokens, usd in testbed.provider.bill:
        charge(payer(request), tokens=tokens, usd=usd)
    return spent
