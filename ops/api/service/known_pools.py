"""Keeps a tenant from making up pools, which would stay in everyone's list and in the metrics."""

from collections.abc import Iterable

from stretto.compose.hints import nearest
from stretto.compose.loader import Package
from stretto.compose.nodes import SkillStep
from stretto.compose.parse import parse_workflow
from stretto.engine.client.wire import AccessDenied
from stretto.engine.interpreter.programs import checked
from stretto.engine.runtime.services import Services


def require_known_pools(
    services: Services, workflow: Package, inputs: Iterable[str], tenant: str
) -> None:
    """Known are those of skills and deployed workflows, and any that has a worker or has had work.

    Raises `AccessDenied` or `InvalidWorkflow`.
    """
    catalog = services.ledger.catalog.read().seen_by(tenant)
    named = checked(workflow, catalog, frozenset(inputs)).pools
    known = {skill.pool for skill in catalog.skills.values()}
    if named <= known:
        return
    known.update(pool.name for pool in services.ledger.workers.pools())
    if named <= known:
        return
    flows = (
        parse_workflow(flow) for one in catalog.workflows.values() for flow in one.flows.values()
    )
    steps = (node for flow in flows for node in flow.nodes())
    known.update(step.pool for step in steps if isinstance(step, SkillStep) and step.pool)
    if pool := min(named - known, default=None):
        fix = nearest(pool, known) or "`stretto pools` lists those that there are."
        raise AccessDenied(
            f"There is no pool {pool!r:.80}. Only an admin key with no tenant may add one. {fix}"
        )
