"""Reuses a result for the same tenant, version and arguments, and the same models."""

import json
from collections.abc import Callable
from typing import Any

from stretto.engine.calls.call import GuardedCall
from stretto.engine.ledger.connection import key
from stretto.engine.ledger.records import FORMAT, millis
from stretto.skills.signals import Update


def guard(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    lifetime = call.options.cache
    if lifetime is None or (call.site.thread and call.site.thread.has_past):
        return proceed()
    ledger, name = call.services.ledger, key("cache", f"{FORMAT}:{call.digest}:{call.tenant}")
    stored = ledger.do(lambda client: client.get(name))
    if stored is not None:
        spread, value, models = json.loads(stored)
        if models in (None, call.services.settings.models.fingerprint):
            call.note("cache", "hit")
            call.used_model = models is not None
            return Update(value) if spread else value
    call.note("cache", "miss")
    result = proceed()
    spread = isinstance(result, Update)
    models = call.services.settings.models.fingerprint if call.used_model else None
    text = json.dumps([spread, result.values if spread else result, models])
    ledger.do(lambda client: client.set(name, text, px=max(1, millis(lifetime))))
    return result
