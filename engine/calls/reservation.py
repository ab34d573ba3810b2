"""A request to a model, which is no skill but is held to the same budgets and rates."""

import random
import time
from contextlib import ExitStack, suppress

from stretto.engine.calls.call import Blocked, CutOff, GuardedCall
from stretto.engine.failure import CANCELLED
from stretto.engine.guards import audit, quota, throttle
from stretto.engine.guards.timeout import timed_out
from stretto.engine.ledger.records import nanos
from stretto.skills.options import Estimate
from stretto.skills.signals import Refused


class ModelReservation:
    """Implements `Reservation`. Making one waits for room, and raises `CallFailed`."""

    def __init__(
        self,
        caller: GuardedCall,
        key: str,
        model: str,
        tokens: int,
        usd: float | None,
        rate: str | None,
    ) -> None:
        if usd is None and "usd" in quota.limited_units(caller):
            raise Refused(
                f"The price of the model '{model}' is unknown, so no dollar limit can be kept. "
                "Give its price under [models] in stretto.toml.",
                "quota",
            )
        estimate = Estimate(tokens=tokens, usd=usd or 0)
        options = caller.options.model_copy(
            update={"estimate": estimate, "rate": rate, "concurrency": None}
        )
        self._call = GuardedCall(caller.site, caller.declared, options, {}, caller, key)
        self._caller, self._model = caller, model
        self._held = self._wait_for_room()
        self._call.started = self._call.used_model = True
        self._began = time.monotonic()

    def settle(self, *, tokens: int, usd: float | None, status: str = "succeeded") -> None:
        quota.charge(self._call, {"tokens": tokens, "usd": nanos(usd or 0)})
        self._held.close()
        self._record(status)

    def abandon(self) -> None:
        with suppress(CutOff), self._held:
            raise CutOff("Its outcome is unknown.", CANCELLED)
        self._record("abandoned")

    def _wait_for_room(self) -> ExitStack:
        caller, host = self._caller, self._caller.site.host
        while not host.is_stopped(caller.site.fence.holder):
            if time.monotonic() >= caller.deadline:
                raise timed_out(caller)
            with suppress(Blocked), ExitStack() as held:
                held.enter_context(quota.reserving(self._call))
                held.enter_context(throttle.passing(self._call))
                return held.pop_all()
            host.sleep(random.uniform(0.02, 0.1))
        raise CutOff("It was cancelled.", CANCELLED)

    def _record(self, status: str) -> None:
        if self._caller.reservation:
            # Its estimate was for this request, and must not stand as spent besides.
            quota.charge(self._caller, {"tokens": 0, "usd": 0})
        audit.record(self._call, status, time.monotonic() - self._began, model=self._model)
