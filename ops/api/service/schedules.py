"""Schedules, each of which belongs to the tenant of its runs."""

from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.direct.transport import Direct
from stretto.engine.client.schedules import Backfill, ScheduleInfo
from stretto.ops.api.access.caller import Caller, Scope


class ScheduleService:
    """Its methods block. Only an admin may change one, since its runs may hold any permission."""

    def __init__(self, engine: Direct, caller: Caller) -> None:
        self._schedules = engine.schedules
        self._caller = caller

    def all(self, tenant: str | None = None) -> list[ScheduleInfo]:
        return self._schedules.all(self._admit(Scope.READ, tenant))

    def info(self, name: str, tenant: str | None = None) -> ScheduleInfo:
        return self._schedules.info(name, self._admit(Scope.READ, tenant))

    def pause(self, name: str, tenant: str | None = None) -> ScheduleInfo:
        return self._schedules.pause(name, self._admit(Scope.ADMIN, tenant))

    def resume(self, name: str, tenant: str | None = None) -> ScheduleInfo:
        return self._schedules.resume(name, self._admit(Scope.ADMIN, tenant))

    def trigger(self, name: str, tenant: str | None = None, key: str | None = None) -> DirectRun:
        tenant = self._admit(Scope.ADMIN, tenant)
        return self._schedules.trigger(name, tenant, key, self._caller.allowance)

    def backfill(
        self, name: str, since: str, until: str | None, tenant: str | None = None, *, dry_run: bool
    ) -> Backfill:
        tenant, allowance = self._admit(Scope.ADMIN, tenant), self._caller.allowance
        return self._schedules.backfill(
            name, tenant, since, until, dry_run=dry_run, allowance=allowance
        )

    def _admit(self, scope: Scope, tenant: str | None) -> str | None:
        self._caller.require(scope)
        return self._caller.visible(tenant)
