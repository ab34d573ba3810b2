"""The pools and the audit."""

from collections.abc import Mapping
from contextlib import closing, nullcontext

from stretto.engine.client.direct.transport import Direct
from stretto.engine.ledger.pools import PoolInfo
from stretto.engine.settings import Range
from stretto.ops import pools
from stretto.ops.api.access.caller import Caller, Scope
from stretto.ops.audit.backlog import await_copies
from stretto.ops.audit.figures import AuditReport
from stretto.ops.audit.period import parse_time


class OperationsService:
    """Its methods block."""

    def __init__(self, engine: Direct, caller: Caller) -> None:
        self._engine = engine
        self._settings = engine.services.settings
        self._caller = caller

    def pools(self) -> list[PoolInfo]:
        self._caller.require(Scope.READ)
        return self._engine.services.ledger.workers.pools()

    def resize(self, pool: str, slots: int | Range) -> list[str]:
        self._caller.require_operator()
        return pools.resize(self._settings, pool, slots)

    def drain(self, pool: str, worker: str | None) -> list[str]:
        self._caller.require_operator()
        return pools.drain(self._settings, pool, worker)

    def audit(
        self,
        since: str | None,
        until: str | None,
        workflow: str | None,
        tenant: str | None,
        labels: Mapping[str, str],
        group_by: str | None,
    ) -> AuditReport:
        """Raises `InvalidPeriod` or `HistoryError`."""
        # SQL libraries take a second to import, which a server's start need not wait for.
        from stretto.engine.archive.history.store import History
        from stretto.ops.audit.report import report

        self._caller.require(Scope.READ)
        tenant = self._caller.visible(tenant)
        start, end = (parse_time(text) if text else None for text in (since, until))
        await_copies(self._settings)
        # No worker has made a history yet, so the report is that of an empty one.
        found = self._engine.archive.local.open()
        with nullcontext(found) if found else closing(History("sqlite://")) as history:
            return report(
                history,
                since=start,
                until=end,
                workflow=workflow,
                tenant=tenant,
                labels=labels,
                group_by=group_by,
            )
