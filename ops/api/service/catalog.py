"""The skills and the deployed workflows, but for those that are private to another tenant."""

from collections.abc import Iterable

from stretto.compose.catalog import SkillInfo
from stretto.compose.errors import InvalidWorkflow
from stretto.compose.loader import Package
from stretto.compose.nodes import Flow
from stretto.compose.parse import parse_workflow
from stretto.engine.calls.store import TenantStore
from stretto.engine.client import deployments
from stretto.engine.client.direct.transport import Direct
from stretto.engine.client.views import WorkflowInfo
from stretto.engine.ledger.breakers import BreakerState
from stretto.ops.api.access.caller import Caller, Scope
from stretto.skills.routing.decision import InvalidRoute, RouteDecision
from stretto.skills.routing.models import EmbeddingUnavailable


class CatalogService:
    """Its methods block."""

    def __init__(self, engine: Direct, caller: Caller) -> None:
        self._engine = engine
        self._caller = caller

    def skills(self, tenant: str | None = None) -> list[SkillInfo]:
        self._caller.require(Scope.READ)
        return self._engine.skills(self._caller.visible(tenant))

    def breakers(self) -> dict[str, BreakerState]:
        """Those that have seen a failure since their last success."""
        guarded = [skill.name for skill in self.skills() if skill.breaker]
        return self._engine.services.ledger.breakers.states(guarded)

    def route(self, text: str, among: Iterable[str], tenant: str | None) -> RouteDecision:
        """As the hybrid router would, but a close call is put to no model, so it costs nothing."""
        from stretto.skills.routing.router import route  # It loads NumPy, and may load a model.

        services, skills = self._engine.services, self.skills()
        store = TenantStore(services.ledger, self._caller.acting_as(tenant))
        model = services.settings.embed_model
        try:
            return route(text, skills, among=among, store=store, embed_model=model)
        except EmbeddingUnavailable as error:
            raise InvalidRoute(str(error)) from None

    def workflows(self, tenant: str | None = None) -> list[WorkflowInfo]:
        self._caller.require(Scope.READ)
        return self._engine.workflows(self._caller.visible(tenant))

    def workflow_names(self, tenant: str | None = None) -> list[str]:
        self._caller.require(Scope.READ)
        catalog = self._engine.services.ledger.catalog.read()
        return list(catalog.seen_by(self._caller.visible(tenant)).workflows)

    def workflow(self, reference: str) -> WorkflowInfo:
        # Whoever may submit it must be able to learn its inputs.
        if not self._caller.may(Scope.SUBMIT):
            self._caller.require(Scope.READ)
        try:
            return self._engine.workflow(reference, self._caller.tenant)
        except InvalidWorkflow as error:
            raise deployments.NotDeployed(error.problems) from None

    def definition(self, workflow: WorkflowInfo) -> Flow:
        self._caller.require(Scope.READ)
        ledger, reference = self._engine.services.ledger, f"{workflow.name}@{workflow.version}"
        deployed = deployments.find(reference, ledger.catalog.read(), ledger, self._caller.tenant)
        return parse_workflow(deployed.flows[deployed.name])

    def deploy(
        self, workflow: Package, tenant: str | None, permissions: Iterable[str]
    ) -> WorkflowInfo:
        caller = self._caller
        caller.require_operator()
        return self._engine.deploy(workflow, caller.acting_as(tenant), caller.grant(permissions))

    def undeploy(self, name: str) -> bool:
        self._caller.require_operator()
        return self._engine.undeploy(name)
