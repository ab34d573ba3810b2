"""API keys. Each route reaches only those of the caller's tenant."""

from fastapi import APIRouter

from stretto.engine.client.keys import KeyInfo, KeyTerms, NewKey
from stretto.ops.api.http.middleware import PREFIX
from stretto.ops.api.http.openapi import problem
from stretto.ops.api.http.responses import JsonResponse
from stretto.ops.api.routes.dependencies import Cursor, Limit, Tenant, TheKeys
from stretto.ops.api.service.paging import Page, page_of

router = APIRouter(prefix=f"{PREFIX}/keys", tags=["keys"])


@router.get("", response_model=Page[KeyInfo])
def list_keys(
    keys: TheKeys, tenant: Tenant = None, cursor: Cursor = None, limit: Limit = 200
) -> JsonResponse:
    """Oldest first, revoked ones included. It needs the scope `admin`."""
    return JsonResponse(page_of(keys.all(tenant), cursor, limit))


@router.post("", status_code=201, response_model=NewKey)
def create_key(keys: TheKeys, body: KeyTerms) -> JsonResponse:
    """The reply has the key, which cannot be had again. It needs an admin key with no quota."""
    return JsonResponse(keys.issue(body), 201)


@router.delete(
    "/{name:path}",
    response_model=KeyInfo,
    responses={404: problem("No key, or more than one, has that ID or name.")},
)
def revoke_key(keys: TheKeys, name: str, tenant: Tenant = None) -> JsonResponse:
    """By its ID, or a name that only one working key has. It needs the scope `admin`."""
    return JsonResponse(keys.revoke(name, tenant))
