"""Schedules, read and changed through the API."""

from typing import Any

from stretto.engine.client.remote.connection import ApiConnection, given, segment, view
from stretto.engine.client.remote.run import RemoteRun
from stretto.engine.client.schedules import Backfill, ScheduleInfo


class RemoteSchedules:
    """Implements `ScheduleTransport`."""

    def __init__(self, api: ApiConnection) -> None:
        self._api = api

    def all(self, tenant: str | None) -> list[ScheduleInfo]:
        return [view(ScheduleInfo, one) for one in self._api.items("/v1/schedules", tenant=tenant)]

    def info(self, name: str, tenant: str | None) -> ScheduleInfo:
        return view(ScheduleInfo, self._api.get(f"/v1/schedules/{segment(name)}", tenant=tenant))

    def pause(self, name: str, tenant: str | None) -> ScheduleInfo:
        return view(ScheduleInfo, self._post(name, "pause", tenant=tenant))

    def resume(self, name: str, tenant: str | None) -> ScheduleInfo:
        return view(ScheduleInfo, self._post(name, "resume", tenant=tenant))

    def trigger(self, name: str, tenant: str | None, key: str | None) -> RemoteRun:
        run = self._post(name, "trigger", repeatable=key is not None, tenant=tenant, key=key)
        return RemoteRun(self._api, run["id"])

    def backfill(
        self, name: str, tenant: str | None, since: str, until: str | None, *, dry_run: bool
    ) -> Backfill:
        done = self._post(
            name, "backfill", tenant=tenant, since=since, until=until, dry_run=dry_run
        )
        return view(Backfill, done)

    def _post(self, name: str, action: str, *, repeatable: bool = True, **body: Any) -> Any:
        path = f"/v1/schedules/{segment(name)}/{action}"
        return self._api.change("POST", path, given(body), repeatable=repeatable)
