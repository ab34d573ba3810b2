"""Reuses a result for the same tenant, permissions, code and arguments, and the same models."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stretto.engine.calls.call import GuardedCall
from stretto.skills.updates import Update
from stretto.skills.values import decode, encode


def guard(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    lifetime = call.options.cache
    assert lifetime is not None
    if call.site.thread and call.site.thread.has_past:
        return proceed()
    digest = _digest(call)
    if stored := call.ledger.cache.get(call.tenant, digest):
        spread, value, models = decode(stored)
        if models in (None, call.worker.settings.models.fingerprint):
            call.note("cache", "hit")
            call.used_model = models is not None
            return Update(value) if spread else value
    call.note("cache", "miss")
    result = proceed()
    spread = isinstance(result, Update)
    models = call.worker.settings.models.fingerprint if call.used_model else None
    with suppress(ValueError):  # With these few bytes, it is over the limit for one value.
        text = encode([spread, result.values if spread else result, models])
        call.ledger.cache.put(call.tenant, digest, text, lifetime, call.site.header.family)
    return result


def _digest(call: GuardedCall) -> str:
    """Of all that the skill can tell apart, such as the order of a mapping, and 1 from 1.0."""
    skill = call.declared
    named = {name: call.args[name] for name in skill.signature.names if name in call.args}
    digest = hashlib.sha256(f"{skill.name}\0{call.options.version}\0{skill.source}".encode())
    # A hit skips the calls inside the skill, and so their own checks of permissions.
    digest.update(encode(sorted(call.permissions)).encode())
    for name, value in (named | dict(call.args)).items():
        digest.update(f"\0{name}\0{encode(value)}".encode())
    return digest.hexdigest()
