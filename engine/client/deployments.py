"""Named, versioned workflows. A run pins its definition, so deploying never touches one."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from stretto.compose.bundle import Source
from stretto.compose.catalog import Catalog, Deployment
from stretto.compose.check import prepare_deployment
from stretto.compose.errors import InvalidWorkflow, Problem
from stretto.compose.hints import nearest
from stretto.compose.loader import SUFFIXES, Package
from stretto.compose.nodes import Flow
from stretto.compose.parse import parse_workflow
from stretto.engine.client.order import Published
from stretto.engine.client.views import WorkflowInfo, moment
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.records import dump

_UNNAMED = "workflow"


class NotDeployed(InvalidWorkflow):
    """The workflow or schedule that was asked for is not there."""


def deploy(ledger: Ledger, source: Source, tenant: str, permissions: Iterable[str]) -> str:
    """Returns its name. The same content again makes no new version."""
    catalog = ledger.catalog.read()
    draft = prepare_deployment(source, catalog.seen_by(tenant), base=Path.cwd())
    named = draft.name != _UNNAMED or isinstance(source, str | os.PathLike)
    if "@" in draft.name or not (
        named or (isinstance(source, Package) and "name" in source.workflow)
    ):
        cause = "A workflow needs a `name`, without `@`, to be deployed."
        raise InvalidWorkflow([Problem(cause, "Give it one, such as `name: billing`.")])
    latest = catalog.workflows.get(draft.name)
    if latest and not latest.is_seen_by(tenant):
        raise _private(
            latest, "Deploy it for that tenant. To give it to others, undeploy it first."
        )
    owned = replace(draft, tenant=tenant, permissions=list(permissions))
    stored = latest and ledger.deployments.version(latest.name, latest.version)
    if not stored or _given(stored) != _given(owned):
        ledger.deployments.add(owned, parse_workflow(draft.flows[draft.name]).schedule)
    return draft.name


def _given(deployment: Deployment) -> str:
    """What its author gave, which is the same whichever release has stored it."""
    return dump([deployment.flows, deployment.links, deployment.tenant, deployment.permissions])


def describe(ledger: Ledger, deployed: Deployment) -> WorkflowInfo:
    flow = parse_workflow(deployed.flows[deployed.name])
    due = ledger.schedules.state(deployed.name).due
    return WorkflowInfo(
        name=deployed.name,
        version=deployed.version,
        description=flow.description,
        inputs=input_schemas(flow),
        schedule=f"{flow.schedule.cron} {flow.schedule.timezone}" if flow.schedule else None,
        next_run=moment(due) if due else None,
        tenant=deployed.owner,
    )


def input_schemas(flow: Flow) -> dict[str, Any] | None:
    return None if flow.inputs is None else {name: one.schema for name, one in flow.inputs.items()}


def resolve(
    source: Source | Deployment, catalog: Catalog, ledger: Ledger | None, tenant: str | None = None
) -> Source | Deployment:
    """Text that is not a file's path is `name` or `name@version`. An old one needs the ledger.

    It refuses a run of this tenant by naming the workflow's owner. So use `find` first for a
    caller who must not learn of that.
    """
    found = _resolve(source, catalog, ledger, tenant)
    if isinstance(found, Deployment):
        # An old version that was shared is not a way round the latest.
        for one in (found, catalog.workflows.get(found.name, found)):
            if not one.is_seen_by(tenant):
                raise _private(one, "Submit it for that tenant.")
    return found


def _private(deployed: Deployment, fix: str) -> InvalidWorkflow:
    cause = f"The workflow {deployed.name!r} is private to the tenant {deployed.owner!r}."
    return InvalidWorkflow([Problem(cause, fix)])


def _resolve(
    source: Source | Deployment, catalog: Catalog, ledger: Ledger | None, tenant: str | None
) -> Source | Deployment:
    if isinstance(source, Published):
        if source not in catalog.workflows:
            fix = "Start a worker with its module, as in `stretto worker -s skills.py`."
            raise InvalidWorkflow([Problem(f"No worker has the workflow '{source}'.", fix)])
        if "function" not in (found := catalog.workflows[source]).flows[source]:
            cause = f"A file is deployed as '{source}', and would run in place of the function."
            raise InvalidWorkflow([Problem(cause, "Deploy the function, or rename it.")])
        return found
    if not isinstance(source, str) or not catalog.workflows or os.path.isfile(source):  # noqa: PTH113
        return source
    if source.lower().endswith(SUFFIXES) and source not in catalog.workflows:
        return source
    seer = unless_known(source, catalog, tenant)
    return find(source, catalog, ledger, seer, "file or deployed workflow")


def unless_known(reference: str, catalog: Catalog, tenant: str | None) -> str | None:
    """For an operator, who finds any workflow, but is offered only those that the tenant sees."""
    return None if reference.partition("@")[0] in catalog.workflows else tenant


def find(
    reference: str,
    catalog: Catalog,
    ledger: Ledger | None,
    tenant: str | None,
    noun: str = "deployed workflow",
) -> Deployment:
    """Among those that the tenant sees. It never reads a file. Raises `InvalidWorkflow`."""
    catalog = catalog.seen_by(tenant)
    name, _, version = reference.partition("@")
    if (latest := catalog.workflows.get(name)) is None:
        hint = nearest(name, catalog.workflows) or "`stretto workflows` lists those that there are."
        fix = f"{hint} A function needs a worker that has its module."
        raise InvalidWorkflow([Problem(f"There is no {noun} {name!r}.", fix)])
    if version in ("", str(latest.version)):
        return latest
    found = (
        ledger.deployments.version(name, int(version)) if ledger and version.isdecimal() else None
    )
    if found and found.is_seen_by(tenant):
        return found
    fix = f"Its versions are 1 to {latest.version}."
    if not latest.version:
        fix = "It is a function, which runs the code that workers have. Give its name alone."
    raise InvalidWorkflow([Problem(f"The workflow {name!r} has no version {version!r}.", fix)])
