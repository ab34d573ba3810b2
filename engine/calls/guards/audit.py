"""Records each call's cost and the guards' decisions. They go with the step's own commit."""

import time
from collections.abc import Callable
from typing import Any

from stretto.engine.calls.call import GuardedCall
from stretto.engine.ledger.records import NANO, UNITS
from stretto.skills.errors import CallFailed

#: How many of a step's inner calls are listed. All of them count in its cost.
MAX_LISTED_CALLS = 100


def guard(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    status = None
    try:
        result = proceed()
        status = "succeeded"
    except CallFailed as error:
        status = error.kind
        raise
    finally:
        record(call, status, time.monotonic() - call.began)
    return result


def record(call: GuardedCall, status: str | None, seconds: float) -> None:
    call.report = {"seconds": round(seconds * 1e6) / 1e6}
    own = call.charged | call.settled
    if not (own or call.spent_inside or call.notes or call.calls or call.facts or call.caller):
        return
    spent = {unit: own.get(unit, 0) + call.spent_inside.get(unit, 0) for unit in UNITS}
    more = {
        "tokens": spent["tokens"],
        "usd": spent["usd"] / NANO,
        "guards": call.notes,
        "calls": call.calls,
        **call.facts,
    }
    call.report |= {name: value for name, value in more.items() if value}
    if caller := call.caller:
        caller.used_model |= call.used_model
        caller.costs[call.name] = caller.costs.get(call.name, 0) + spent["usd"] / NANO
        for unit, amount in spent.items():
            caller.spent_inside[unit] = caller.spent_inside.get(unit, 0) + amount
        if status:
            again = {"attempt": call.attempt} if call.attempt > 1 else {}
            list_call(
                caller, {"skill": call.declared.name, "status": status, **again, **call.report}
            )


def list_call(caller: GuardedCall, listed: dict[str, Any]) -> None:
    if len(caller.calls) < MAX_LISTED_CALLS:
        caller.calls.append(listed)
