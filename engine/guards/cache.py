"""Reuses a result for the same tenant, version and arguments."""

import json
from collections.abc import Callable
from typing import Any

from stretto.engine.calls.call import GuardedCall
from stretto.engine.ledger.connection import key
from stretto.engine.ledger.records import FORMAT, millis
from stretto.skills.signals import Update


def guard(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    lifetime = call.options.cache
    if lifetime is None:
        return proceed()
    ledger, name = call.services.ledger, key("cache", f"{FORMAT}:{call.digest}:{call.tenant}")
    stored = ledger.do(lambda client: client.get(name))
    call.note("cache", "miss" if stored is None else "hit")
    if stored is not None:
        spread, value = json.loads(stored)
        return Update(value) if spread else value
    result = proceed()
    text = json.dumps([True, result.values] if isinstance(result, Update) else [False, result])
    ledger.do(lambda client: client.set(name, text, px=max(1, millis(lifetime))))
    return result
