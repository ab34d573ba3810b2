"""The skills and the deployed workflows, which all tenants share."""

from collections.abc import Iterable

from stretto.compose.catalog import SkillInfo
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.loader import Package
from stretto.engine.client.direct.transport import Direct
from stretto.engine.client.views import WorkflowInfo
from stretto.ops.api.access.caller import Caller, Scope


class NotDeployed(InvalidWorkflow):
    """The workflow that was asked for is not there."""


class Catalog:
    """Its methods block."""

    def __init__(self, engine: Direct, caller: Caller) -> None:
        self._engine = engine
        self._caller = caller

    def skills(self) -> list[SkillInfo]:
        self._caller.require(Scope.READ)
        return self._engine.skills()

    def workflows(self) -> list[WorkflowInfo]:
        self._caller.require(Scope.READ)
        return self._engine.workflows()

    def workflow(self, reference: str) -> WorkflowInfo:
        # Whoever may submit it must be able to learn its inputs.
        if not self._caller.may(Scope.SUBMIT):
            self._caller.require(Scope.READ)
        try:
            return self._engine.workflow(reference)
        except InvalidWorkflow as error:
            raise NotDeployed(error.problems) from None

    def deploy(
        self, workflow: Package, tenant: str | None, permissions: Iterable[str]
    ) -> WorkflowInfo:
        caller = self._caller
        caller.require_all_tenants()
        return self._engine.deploy(workflow, caller.acting_as(tenant), caller.grant(permissions))

    def undeploy(self, name: str) -> bool:
        self._caller.require_all_tenants()
        return self._engine.undeploy(name)
