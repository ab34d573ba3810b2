"""The deployed workflows, and starting a run of one."""

from fastapi import APIRouter, Response

from stretto.compose import nodes
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.typed import from_text
from stretto.engine.archive.shape import Shape
from stretto.engine.client.selection import Selection
from stretto.ops.api.routes.dependencies import TheCatalog, TheRuns
from stretto.ops.api.service.catalog import CatalogService
from stretto.ops.console import forms
from stretto.ops.console.graph.context import DrawingContext
from stretto.ops.console.graph.drawing import draw
from stretto.ops.console.web.urls import url
from stretto.ops.console.web.view import TheFields, TheView, redirect, threaded

router = APIRouter()
_RECENT = 5


@router.get("/workflows")
@threaded
def list_workflows(view: TheView, catalog: TheCatalog) -> Response:
    return view.page("workflows.html", workflows=catalog.workflows())


@router.get("/workflows/{reference:path}")
@threaded
def show_workflow(
    view: TheView, catalog: TheCatalog, runs: TheRuns, reference: str, step: str = ""
) -> Response:
    workflow = catalog.workflow(reference)
    flow = catalog.definition(workflow)
    return view.page(
        "workflow.html",
        workflow=workflow,
        flow=flow,
        drawing=draw(DrawingContext(Shape(flow), chosen=step)),
        fields=forms.input_fields(workflow.inputs or {}),
        permissions=_required(flow, catalog),
        recent=runs.latest(Selection(workflow=workflow.name), None, _RECENT).items,
    )


@router.post("/runs")
@threaded
def start_run(view: TheView, catalog: TheCatalog, runs: TheRuns, fields: TheFields) -> Response:
    # With its version, so that the fields are read by the schemas that they were made from.
    reference = fields.get("workflow", "")
    declared = forms.input_fields(catalog.workflow(reference).inputs or {})
    inputs = forms.read_object("Inputs", fields.get("inputs", "")) | forms.read(declared, fields)
    if missing := [one.label for one in declared if one.required and one.name not in inputs]:
        raise InvalidInput(Problem(f"{label!r} is empty.", "Fill it in.") for label in missing)
    run = runs.submit(
        reference,
        inputs,
        key=fields.get("key") or None,
        tenant=fields.get("tenant") or None,
        permissions=[*fields.getlist("permission"), *fields.get("permissions", "").split()],
        at=fields.get("at") or None,
        priority=from_text({}, fields.get("priority") or "0"),
        trace={},
    )
    return redirect(url("runs", run.id))


def _required(flow: nodes.Flow, catalog: CatalogService) -> list[str]:
    """The permissions that the skills which it names require."""
    named: set[str] = set()
    for node in flow.nodes():
        if isinstance(node, nodes.SkillStep):
            named.add(node.skill)
        elif isinstance(node, nodes.Plan):
            named.update(
                (node.planner, *(node.named if isinstance(node, nodes.Route) else node.among))
            )
    return sorted(
        {one for skill in catalog.skills() if skill.name in named for one in skill.requires}
    )
