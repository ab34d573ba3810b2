"""Submits, finds and deploys through the API."""

from collections.abc import Mapping
from contextlib import nullcontext
from datetime import datetime
from itertools import islice
from pathlib import Path

from stretto.compose.bundle import Source
from stretto.compose.catalog import Deployment, SkillInfo
from stretto.compose.durations import parse_wait
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.hints import describe
from stretto.engine.client import wire
from stretto.engine.client.bulk import BulkAction, BulkPage
from stretto.engine.client.handle import RunHandle
from stretto.engine.client.order import Order, as_json
from stretto.engine.client.remote.connection import ApiConnection, given, segment, types_of, view
from stretto.engine.client.remote.keys import RemoteKeys
from stretto.engine.client.remote.run import RemoteRun
from stretto.engine.client.remote.schedules import RemoteSchedules
from stretto.engine.client.remote.upload import is_deployed_name, packed
from stretto.engine.client.selection import Selection, cursor_of, label_texts
from stretto.engine.client.views import RunInfo, Status, ThreadInfo, WorkflowInfo
from stretto.engine.errors import RunNotFound
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.ledger.reports import RunPlace


class Remote:
    def __init__(self, url: str, api_key: str | None, home: Path) -> None:
        self.url = url
        self._api = ApiConnection(url, api_key, home)
        self.keys = RemoteKeys(self._api)
        self.schedules = RemoteSchedules(self._api)

    def submit(self, order: Order, *, tenant_given: bool) -> RunHandle:
        source = order.workflow
        assert not isinstance(source, Deployment)
        when = None if order.at is None else parse_wait(order.at)
        body = {
            "inputs": (inputs := _inputs(order.inputs)),
            **types_of(inputs),
            "key": order.key,
            "tenant": order.tenant if tenant_given else None,
            "permissions": order.permissions,
            "at": when.isoformat() if isinstance(when, datetime) else when,
            "priority": order.priority,
            "labels": dict(order.labels) or None,
        }
        named = is_deployed_name(source)
        with nullcontext({"workflow": source}) if named else packed(source, self.skills) as fields:
            accepted = self._api.change(
                "POST",
                "/v1/runs",
                given(body) | fields,
                repeatable=order.key is not None,
                headers=order.trace,
            )
        return RemoteRun(self._api, accepted["id"])

    def get(self, id: str, tenant: str | None) -> RunHandle:
        self._api.get(f"/v1/runs/{id}", tenant=tenant, output=False)
        return RemoteRun(self._api, id)

    def find(self, key: str, tenant: str | None) -> RunHandle:
        for found in self._api.items("/v1/runs", key=key, tenant=tenant):
            return RemoteRun(self._api, found["id"])
        owner = f"The tenant '{tenant}'" if tenant else "This tenant"
        raise RunNotFound(f"{owner} has no run with the key '{key}'.")

    def runs(
        self, selection: Selection, limit: int, before: RunPlace | None = None
    ) -> list[RunInfo]:
        if selection.status not in (None, *Status):
            return []
        query = selection.filters()
        query["label"] = label_texts(query.pop("labels", {}))
        query["cursor"] = before and cursor_of(before)
        found = self._api.items("/v1/runs", min(limit, wire.MAX_PAGE), **query)
        return [view(RunInfo, one) for one in islice(found, limit)]

    def bulk(
        self, action: BulkAction, selection: Selection, cursor: str | None, *, dry_run: bool
    ) -> BulkPage:
        body = selection.filters() | given({"cursor": cursor, "dry_run": dry_run})
        page = self._api.change("POST", f"/v1/bulk/{action}", body, repeatable=dry_run)
        return view(BulkPage, page)

    def skills(self, tenant: str | None = None) -> list[SkillInfo]:
        return [view(SkillInfo, one) for one in self._api.items("/v1/skills", tenant=tenant)]

    def deploy(self, workflow: Source, tenant: str | None, permissions: list[str]) -> WorkflowInfo:
        with packed(workflow, self.skills) as fields:
            body = given(fields | {"tenant": tenant, "permissions": permissions})
            deployed = self._api.change("POST", "/v1/workflows", body, repeatable=True)
        return view(WorkflowInfo, deployed)

    def undeploy(self, name: str) -> bool:
        return bool(name and self._api.change("DELETE", _address(name))["removed"])

    def workflow(self, reference: str) -> WorkflowInfo:
        return view(WorkflowInfo, self._api.get(_address(reference)))

    def workflows(self, tenant: str | None = None) -> list[WorkflowInfo]:
        return [view(WorkflowInfo, one) for one in self._api.items("/v1/workflows", tenant=tenant)]

    def checkpoints(
        self, task_id: str | None, thread: str | None, tenant: str | None
    ) -> list[Checkpoint]:
        found = self._api.items("/v1/checkpoints", task_id=task_id, thread=thread, tenant=tenant)
        return [view(Checkpoint, one) for one in found]

    def threads(self, prefix: str, tenant: str | None) -> list[str]:
        return list(self._api.items("/v1/threads", prefix=prefix, tenant=tenant))

    def thread(self, name: str, tenant: str | None) -> ThreadInfo:
        return view(ThreadInfo, self._api.get(f"/v1/threads/{segment(name)}", tenant=tenant))

    def delete_thread(self, name: str, tenant: str | None) -> bool:
        path = f"/v1/threads/{segment(name)}"
        return bool(self._api.change("DELETE", path, tenant=tenant)["removed"])

    def close(self) -> None:
        self._api.close()


def _inputs(inputs: object) -> Mapping[str, object] | None:
    """Refuses what JSON would drop or change on the way."""
    if inputs is None:
        return None
    if not isinstance(inputs, Mapping):
        cause = f"The inputs are {describe(inputs)}, not a mapping."
        raise InvalidInput([Problem(cause, "Give each input by its name.")])
    if odd := [name for name in inputs if not isinstance(name, str)]:
        raise InvalidInput(Problem(f"{name!r} cannot name an input.", "Use text.") for name in odd)
    return as_json(inputs)


def _address(name: str) -> str:
    return f"/v1/workflows/{segment(name)}"
