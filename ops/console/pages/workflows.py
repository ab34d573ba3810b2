"""The deployed workflows, and starting a run of one."""

from fastapi import APIRouter, Response

from stretto.compose import nodes
from stretto.engine.archive.shape import Shape
from stretto.engine.client.selection import Selection
from stretto.engine.ledger.records import MAX_PRIORITY
from stretto.ops.api.routes.dependencies import TheCatalog, TheRuns
from stretto.ops.api.service.catalog import CatalogService
from stretto.ops.console.forms.fields import input_fields
from stretto.ops.console.forms.reading import FormReader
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
        fields=input_fields(workflow.inputs or {}),
        permissions=_required(flow, catalog),
        recent=runs.latest(Selection(workflow=workflow.name), None, _RECENT).items,
    )


@router.post("/runs")
@threaded
def start_run(view: TheView, catalog: TheCatalog, runs: TheRuns, fields: TheFields) -> Response:
    # With its version, so that the fields are read by the schemas that they were made from.
    reference = fields.get("workflow", "")
    declared = input_fields(catalog.workflow(reference).inputs or {})
    with FormReader(fields) as form:
        inputs, others = form.fields(declared), form.mapping("inputs", "Inputs")
        for name in others.keys() & {one.name for one in declared}:
            form.refuse("inputs", f"{name!r} has a field of its own.", "Give it there.")
        priority = form.whole_number("priority", "The priority", 0, MAX_PRIORITY)
    run = runs.submit(
        reference,
        others | inputs,
        key=form.name("key"),
        tenant=form.name("tenant"),
        permissions=[*fields.getlist("permission"), *fields.get("permissions", "").split()],
        at=form.name("at"),
        priority=priority or 0,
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
