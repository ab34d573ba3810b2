"""Skills and deployed workflows."""

from fastapi import APIRouter

from stretto.compose.catalog import SkillInfo
from stretto.engine.client.views import WorkflowInfo
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.openapi import problem
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.api.routes.bodies import DeployBody, Removed
from stretto.ops.api.routes.dependencies import Cursor, Limit, Tenant, TheCatalog
from stretto.ops.api.service.paging import Page, page_of

router = APIRouter(prefix=PREFIX, tags=["catalog"])


@router.get("/skills", response_model=Page[SkillInfo])
def list_skills(
    catalog: TheCatalog, tenant: Tenant = None, cursor: Cursor = None, limit: Limit = 200
) -> JsonResponse:
    """Those that workers have published, by name."""
    return JsonResponse(page_of(catalog.skills(tenant), cursor, limit))


@router.get("/workflows", response_model=Page[WorkflowInfo])
def list_workflows(
    catalog: TheCatalog, tenant: Tenant = None, cursor: Cursor = None, limit: Limit = 200
) -> JsonResponse:
    """By name: those that are deployed and, with version 0, functions that workers publish."""
    return JsonResponse(page_of(catalog.workflows(tenant), cursor, limit))


@router.post("/workflows", response_model=WorkflowInfo)
def deploy_workflow(catalog: TheCatalog, body: DeployBody) -> JsonResponse:
    """Store a workflow under its `name`, as a new version if it has changed.

    All tenants share the names, so it needs an admin key with no tenant.
    """
    return JsonResponse(catalog.deploy(body.package(body.workflow), body.tenant, body.permissions))


@router.get(
    "/workflows/{name:path}",
    response_model=WorkflowInfo,
    responses={404: problem("It is not deployed.")},
)
def get_workflow(catalog: TheCatalog, name: str) -> JsonResponse:
    """By `name` or `name@version`. It needs the scope `read` or `submit`."""
    return JsonResponse(catalog.workflow(name))


@router.delete("/workflows/{name:path}", response_model=Removed)
def undeploy_workflow(catalog: TheCatalog, name: str) -> JsonResponse:
    """Take a name and its schedule out of use. Its runs go on.

    It needs an admin key with no tenant.
    """
    return JsonResponse(Removed(removed=catalog.undeploy(name)))
