"""`stretto compile`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from stretto.ops.cli import options, output

if TYPE_CHECKING:
    from stretto.compose.bundle import Bundle
    from stretto.compose.catalog import Catalog
    from stretto.engine.canvas.compiler import Canvas, Chain, Link


def compile(
    flow: options.Flow,
    skills: options.Skills = None,
    url: options.Url = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print Celery's signatures.")] = False,
) -> None:
    """Print the Celery canvases that a run of a workflow would send."""
    from stretto.compose.check import prepare
    from stretto.engine.canvas.preview import stages
    from stretto.engine.program import Program
    from stretto.ops.cli.project import catalog_if_any, settings_from

    catalog = catalog_if_any(settings_from(url, skills))
    bundle = prepare(flow, catalog, base=None)
    if catalog is None:
        catalog = _assumed_catalog(bundle)
        if catalog.skills:
            output.say(
                "Every skill is taken to be in the pool 'default'. Name their files with -s."
            )
    found = stages(Program.of(bundle, catalog))
    if as_json:
        output.write_json([{"when": stage.when, "signature": stage.signature} for stage in found])
    else:
        parts = ("\n".join([f"# {stage.when}", *_canvas(stage.canvas)]) for stage in found)
        output.write("\n\n".join(parts))


def _assumed_catalog(bundle: "Bundle") -> "Catalog":
    from stretto.compose.catalog import Catalog, SkillInfo
    from stretto.compose.nodes import Plan, SkillStep, walk

    flow = bundle.flows[bundle.main]
    names = (
        node.skill if isinstance(node, SkillStep) else node.planner
        for node in walk((*flow.steps, *(flow.fallback or ())))
        if isinstance(node, SkillStep | Plan)
    )
    return Catalog({name: SkillInfo(name) for name in names})


def _canvas(canvas: "Canvas") -> Iterator[str]:
    if isinstance(canvas, list):
        yield from _chain(canvas, "")
        return
    yield "chord"
    yield "  group"
    for branch in canvas.branches:
        yield from _chain(branch, "    ")
    yield "  then"
    yield _task(canvas.join, "    ")


def _chain(chain: "Chain", indent: str) -> Iterator[str]:
    if len(chain) > 1:
        yield f"{indent}chain"
        indent += "  "
    yield from (_task(link, indent) for link in chain)


def _task(link: "Link", indent: str) -> str:
    from stretto.engine.canvas.app import queue

    return f"{indent + link.title:<27} at {link.at or 'the root':<20} on {queue(link.pool)}"
