"""Makes a call wait until its skill's `rate` and `concurrency` have room, across all workers."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from stretto.compose.errors import ExpressionError
from stretto.compose.expressions.conversion import as_text
from stretto.compose.hints import nearest
from stretto.engine.calls.call import GuardedCall
from stretto.engine.ledger.permits import Gate
from stretto.engine.ledger.records import digest_name, millis
from stretto.skills.errors import Refused
from stretto.skills.options import Rate


def guard(call: GuardedCall, proceed: Callable[[], Any]) -> Any:
    with passing(call):
        return proceed()


def passing(call: GuardedCall) -> AbstractContextManager[None]:
    """The same, for work that is not a function to call."""
    return _enter(call, gates) if (gates := _gates(call)) else nullcontext()


def is_suspect(call: GuardedCall) -> bool:
    """Steps that were lost together, so often that one is likely the cause, run one by one."""
    return call.caller is None and call.site.claim.crashes >= call.worker.settings.max_losses


def shared_rate(call: GuardedCall, name: str, *, named_by: str) -> Rate:
    """The one with this name in the settings. Without it, the refusal blames `named_by`."""
    rates = call.worker.settings.rates
    if name not in rates:
        hint = nearest(name, rates) or "Add it under [rates] in stretto.toml."
        raise Refused(f"{named_by} names the rate '{name}', which is not set. {hint}", "quota")
    return rates[name]


def _enter(call: GuardedCall, gates: list[Gate]) -> AbstractContextManager[None]:
    owners = {one.slot: one for one in call.callers() if one.slot}
    slots = {permit: _slots_gate(one) for permit, one in owners.items()} if call.caller else None
    permit, deadlocked = call.ledger.permits.enter(call.fence, gates, slots)
    if deadlocked:
        call.note("concurrency", "deadlock")
        name, caller = call.declared.name, next(iter(owners.values())).declared.name
        raise Refused(
            f"'{caller}' would wait for ever for '{name}', whose every `concurrency` slot is held "
            "by a call that waits in turn. Make them steps of their own, or call in one order.",
            "recursion",
        )
    if permit is None:
        return nullcontext()
    if any(gate["name"] == _slots_gate(call) for gate in gates):
        call.slot = permit
    return call.using(permit)


def _slots_gate(call: GuardedCall) -> str:
    return f"concurrency:{call.declared.limited_as}{_share(call)}"


def _share(call: GuardedCall) -> str:
    """What sets its gates apart from those of `per`'s other values."""
    per, header = call.options.per and call.declared.per, call.site.header
    if not per:
        return ""
    run = {"id": header.id, "tenant": header.tenant, "labels": header.labels}
    try:
        value = per.render({**call.declared.signature.stored_defaults, "run": run, **call.args})
    except ExpressionError as error:
        raise Refused(f"The `per` of '{call.declared.name}': {error}", "bad_input") from None
    return f"#{digest_name(as_text(value))}"


def _gates(call: GuardedCall) -> list[Gate]:
    options = call.options
    gates: list[Gate] = []
    # A skill that calls itself is already inside its slot.
    if options.concurrency:
        name, alike = _slots_gate(call), (o for o in call.callers() if o.declared is call.declared)
        if name not in map(_slots_gate, alike):
            gates.append({"name": name, "capacity": options.concurrency, "weight": 1})
    if options.rate:
        gates.append(_rate(call))
    if is_suspect(call):
        gates.append({"name": "suspects", "capacity": 1, "weight": 1})
    return gates


def _rate(call: GuardedCall) -> Gate:
    rate, skill = call.options.rate, call.declared.name
    name = f"rate:{call.declared.limited_as}"
    if isinstance(rate, str):
        name, rate = f"shared-rate:{rate}", shared_rate(call, rate, named_by=f"'{skill}'")
    assert rate is not None
    weight = 1
    if rate.tokens:
        weight = call.options.estimate.tokens if call.options.estimate else 0
        if not 0 < weight <= rate.tokens:
            message = f"'{skill}' needs an estimate of 1 to {rate.tokens} tokens for its rate."
            raise Refused(message, "quota")
    capacity = rate.tokens or rate.calls or 0
    name += _share(call)
    return {"name": name, "capacity": capacity, "weight": weight, "window": millis(rate.per)}
