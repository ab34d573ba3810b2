"""The API keys."""

from fastapi import APIRouter, Response

from stretto.engine.client.keys import USUAL_SCOPES, KeyTerms, NewKey, Scope
from stretto.ops import phrases
from stretto.ops.api.routes.dependencies import TheKeys
from stretto.ops.api.service.keys import KeyService
from stretto.ops.api.service.paging import page_of
from stretto.ops.console.web.urls import url
from stretto.ops.console.web.view import TheFields, TheView, View, redirect, threaded

router = APIRouter(prefix="/keys")
_PAGE = 50


@router.get("")
@threaded
def list_keys(view: TheView, keys: TheKeys, cursor: str = "") -> Response:
    return _page(view, keys, cursor)


@router.post("")
@threaded
def create_key(view: TheView, keys: TheKeys, fields: TheFields) -> Response:
    """With a page and not a redirect, whose address would have to hold the key."""
    typed = {name: text.strip() for name, text in fields.items()}
    quota = {name: typed[name] for name in ("usd", "tokens", "per") if typed.get(name)}
    terms = KeyTerms.of(
        name=typed.get("name", ""),
        scopes=fields.getlist("scope"),
        tenant=typed.get("tenant") or None,
        permissions=typed.get("permissions", "").split(),
        quota=quota if quota.keys() - {"per"} else None,
    )
    return _page(view, keys, new=keys.issue(terms))


@router.post("/{id}/revoke")
@threaded
def revoke_key(view: TheView, keys: TheKeys, id: str) -> Response:
    keys.revoke(id)
    return redirect(url("keys", did="revoked"))


def _page(view: View, keys: KeyService, cursor: str = "", new: NewKey | None = None) -> Response:
    working_first = sorted(keys.all(), key=lambda k: (not k.revoked_at, k.created_at), reverse=True)
    return view.page(
        "keys.html",
        page=page_of(working_first, cursor, _PAGE),
        cursor=cursor,
        new=new,
        quota=phrases.quota,
        scopes={scope: scope in USUAL_SCOPES for scope in Scope},
    )
