"""Reserves a call's estimate from the budgets of its run and tenant, and settles afterwards."""

from collections.abc import Callable, Mapping
from typing import Any

from stretto.engine.calls.call import CutOff, GuardedCall, Spent
from stretto.engine.ledger.records import NANO, Freedom, budget, millis, nanos

_FREE = {"tokens": 0, "usd": 0}


def guard(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    accounts, declared = _accounts(call), call.options.estimate
    if declared is None and not any("limit" in account for account in accounts):
        return proceed()
    estimate = {"tokens": declared.tokens, "usd": nanos(declared.usd)} if declared else _FREE
    around = {caller.reservation: True for caller in call.callers() if caller.reservation}
    hold, reply = call.take("reserve", accounts=accounts, estimate=estimate, around=around)
    if "refused" in reply:
        call.note("quota", "refused")
        raise _refusal(call, accounts[reply["refused"]], reply, estimate)
    if not reply.get("held"):
        return proceed()
    call.reservation = hold
    try:
        with call.holding(hold):
            return proceed()
    except CutOff:
        call.spent = {unit: max(n, call.spent.get(unit, 0)) for unit, n in estimate.items()}
        raise
    finally:
        # For the step's record, what `release.budget` has done to the accounts.
        if call.started:
            call.spent = estimate | call.spent


def charge(call: GuardedCall, amounts: Mapping[str, int]) -> None:
    for unit, amount in amounts.items():
        call.spent[unit] = call.spent.get(unit, 0) + amount
    call.act("charge", amounts=amounts, accounts=_accounts(call), hold=call.reservation or False)


def _accounts(call: GuardedCall) -> list[dict[str, Any]]:
    """Spending is posted to all of these. Those with a `limit` can refuse a call."""
    accounts: list[dict[str, Any]] = [
        {"name": f"run:{run}", "run": run, "limit": limit}
        for run, limit in call.site.header.budgets
    ]
    tenant = call.services.settings.tenants.get(call.tenant)
    if quota := tenant and tenant.quota:
        limit = budget(quota.tokens, quota.usd)
        accounts.append(
            {"name": f"quota:{call.tenant}", "window": millis(quota.per), "limit": limit}
        )
    for account in accounts:
        if not account["limit"] or call.site.freedom is Freedom.ALL:
            del account["limit"]
    return accounts


def _refusal(
    call: GuardedCall,
    account: Mapping[str, Any],
    reply: Mapping[str, Any],
    estimate: Mapping[str, int],
) -> Spent:
    unit = reply["unit"]
    limit, spent, wanted = (
        f"${amount / NANO:g}" if unit == "usd" else f"{amount} tokens"
        for amount in (account["limit"][unit], int(reply["spent"]), estimate[unit])
    )
    whose = f"the run's `limits.{unit}`" if "run" in account else f"the quota of '{call.tenant}'"
    message = (
        f"'{call.declared.name}' ({wanted}) does not fit {whose}: {spent} of {limit} is spent."
    )
    return Spent(message, account.get("run", call.site.header.family))
