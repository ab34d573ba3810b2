"""What a `Client` needs of its way to the service, be that Redis or HTTP."""

from typing import Protocol

from stretto.compose.bundle import Source
from stretto.compose.catalog import SkillInfo
from stretto.engine.client.bulk import BulkTransport
from stretto.engine.client.handle import RunHandle
from stretto.engine.client.keys import KeyTransport
from stretto.engine.client.order import Order
from stretto.engine.client.schedules import ScheduleTransport
from stretto.engine.client.selection import Selection
from stretto.engine.client.views import RunInfo, ThreadInfo, WorkflowInfo
from stretto.engine.graphs.checkpoint import Checkpoint
from stretto.engine.ledger.reports import RunPlace


class Transport(BulkTransport, Protocol):
    """`Client` describes the methods. Where no tenant is given, an API key may supply one."""

    url: str

    @property
    def schedules(self) -> ScheduleTransport: ...

    @property
    def keys(self) -> KeyTransport: ...

    def submit(self, order: Order, *, tenant_given: bool) -> RunHandle: ...

    def get(self, id: str, tenant: str | None) -> RunHandle: ...

    def find(self, key: str, tenant: str | None) -> RunHandle: ...

    def runs(
        self, selection: Selection, limit: int, before: RunPlace | None = None
    ) -> list[RunInfo]: ...

    def skills(self, tenant: str | None = None) -> list[SkillInfo]: ...

    def deploy(
        self, workflow: Source, tenant: str | None, permissions: list[str]
    ) -> WorkflowInfo: ...

    def undeploy(self, name: str) -> bool: ...

    def workflow(self, reference: str) -> WorkflowInfo:
        """That of `name` or `name@version`. Raises `InvalidWorkflow`."""

    def workflows(self, tenant: str | None = None) -> list[WorkflowInfo]: ...

    def checkpoints(
        self, task_id: str | None, thread: str | None, tenant: str | None
    ) -> list[Checkpoint]: ...

    def threads(self, prefix: str, tenant: str | None) -> list[str]: ...

    def thread(self, name: str, tenant: str | None) -> ThreadInfo: ...

    def delete_thread(self, name: str, tenant: str | None) -> bool: ...

    def close(self) -> None: ...


def is_run_id(text: str) -> bool:
    """Any other text could reach a key or a route that is not a run's."""
    return text.isascii() and text.isalnum()
