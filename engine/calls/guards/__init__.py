"""The guards around every skill call. Each is `guard(call, proceed)`, like a user's own."""

from collections.abc import Callable
from functools import partial
from typing import Any

from stretto.engine.calls.call import GuardedCall
from stretto.engine.calls.guards import (
    audit,
    breaker,
    cache,
    once,
    permission,
    quota,
    recursion,
    throttle,
    timeout,
)


def around(call: GuardedCall, adapt: Callable[..., Any]) -> list[Callable[..., Any]]:
    """Those that concern it, outermost first. `adapt(guard, call, proceed)` runs a user's guard."""
    options, site = call.options, call.site
    guards: list[Callable[..., Any]] = [audit.guard]
    if options.requires or site.previous:
        guards.append(permission.guard)
    for own in call.worker.registry.guards:
        guards.append(partial(adapt, own))
    if site.depth or site.chooser:
        guards.append(recursion.guard)
    if options.cache is not None:
        guards.append(cache.guard)
    guards.append(quota.guard)
    if options.concurrency or options.rate or throttle.is_suspect(call):
        guards.append(throttle.guard)
    if options.breaker:
        guards.append(breaker.guard)
    if options.once:
        guards.append(once.guard)
    guards.append(timeout.guard)
    return guards
