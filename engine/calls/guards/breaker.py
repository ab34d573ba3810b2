"""Stops calling a skill that keeps failing, and tries it again after a while."""

from collections.abc import Callable
from typing import Any

from stretto.engine.calls.call import GuardedCall
from stretto.skills.errors import Refused


def guard(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    breaker, name = call.options.breaker, call.declared.limited_as
    assert breaker is not None
    permit, probe, left = call.ledger.breakers.admit(
        call.fence, name, breaker.failures, breaker.reset
    )
    if permit is None:
        call.note("breaker", "open")
        when = f"in {left:.1f} s" if left else "now, by another call"
        raise Refused(
            f"The breaker of '{name}' is open after {breaker.failures} failures in a row. "
            f"It is tried again {when}.",
            "breaker",
        )
    if probe:
        call.note("breaker", "probe")
    with call.using(permit):
        return proceed()
