"""The catalog of skills, and trying the router on it."""

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from stretto.compose.errors import InvalidInput, Problem
from stretto.ops.api.routes.dependencies import Cursor, TheCatalog
from stretto.ops.api.service.paging import page_of
from stretto.ops.console.forms.fields import fields_of
from stretto.ops.console.forms.reading import FormReader
from stretto.ops.console.forms.schemas import type_of
from stretto.ops.console.web.view import TheFields, TheView, slow, threaded

router = APIRouter()
_PAGE = 100
_LONGEST_REQUEST = 10_000


@router.get("/skills")
@threaded
def list_skills(view: TheView, catalog: TheCatalog, q: str = "", cursor: Cursor = None) -> Response:
    skills, wanted = catalog.skills(), q.casefold().split()
    breakers = catalog.breakers()
    found = [
        skill
        for skill in sorted(skills, key=lambda skill: (skill.name not in breakers, skill.built_in))
        for text in [" ".join([skill.name, skill.description, *skill.tags]).casefold()]
        if all(word in text for word in wanted)
    ]
    return view.page(
        "skills.html",
        page=page_of(found, cursor, _PAGE),
        total=len(skills),
        breakers=breakers,
        q=q,
        cursor=cursor,
    )


@router.get("/skills/{name:path}")
@threaded
def show_skill(view: TheView, catalog: TheCatalog, name: str) -> Response:
    skill = next((one for one in catalog.skills() if one.name == name), None)
    if skill is None:
        raise HTTPException(404, f"No worker has published a skill {name!r:.80}.")
    schema = skill.parameters
    return view.page(
        "skill.html",
        skill=skill,
        breaker=catalog.breakers().get(name),
        parameters=fields_of(schema.get("properties", {}), skill.required, schema),
        type_of=type_of,
    )


@router.post("/route")
@slow
def try_router(view: TheView, catalog: TheCatalog, fields: TheFields) -> Response:
    """It changes nothing, but a request's text does not belong in a URL."""
    text, skills = fields.get("text", "").strip(), {one.name: one for one in catalog.skills()}
    if not 0 < len(text) <= _LONGEST_REQUEST:
        fix = f"Give one of up to {_LONGEST_REQUEST:,} characters, such as “make this shorter”."
        raise InvalidInput([Problem("That is not a request.", fix)])
    among = [
        name
        for name, skill in skills.items()
        if skill.takes_requests or (skill.routable and "built_in" in fields)
    ]
    decision = catalog.route(text, among, FormReader(fields).name("tenant"))
    return view.page("route.html", decision=decision, skills=skills, text=text)
