"""Finds all that is wrong with a workflow or a plan before it runs."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from stretto.compose.bundle import Bundle
from stretto.compose.catalog import Catalog, Deployment
from stretto.compose.checks.ambiguity import AmbiguityChecker
from stretto.compose.checks.calls import CallChecker
from stretto.compose.checks.scope import NameScope
from stretto.compose.checks.steps import StepChecker
from stretto.compose.checks.workflow import check_workflow, reduced_keys
from stretto.compose.documents.document import Document
from stretto.compose.loader import Loaded, Source, load_all
from stretto.compose.nodes import Block, Flow, Plan
from stretto.compose.parse import raise_problems, read_steps


def prepare(
    source: Source | Deployment,
    catalog: Catalog | None,
    *,
    base: Path | None,
    given: Collection[str] | None = None,
    lenient: bool = False,
) -> Bundle:
    """Load and check a workflow and those it calls. Raises InvalidWorkflow with every problem.

    Without a `catalog`, what depends on skills goes unchecked. `given` names the inputs of a run;
    without it, any name may be an input of a workflow that declares none. If `lenient`, as an OSOP
    workflow always is, missing skills and workflows are left in the bundle's `gaps`.
    """
    return _check(load_all(source, base, catalog or Catalog(), lenient=lenient), catalog, given)


def prepare_deployment(source: Source, catalog: Catalog, *, base: Path | None) -> Deployment:
    """Check a workflow, and gather it with the files that it calls. It has no version yet.

    The deployed workflows that it calls are left out, so that each run gets their latest version.
    """
    loaded = load_all(source, base, catalog)
    # A scheduled run is given no inputs.
    given = () if loaded[0].flow and loaded[0].flow.schedule else None
    data = _check(loaded, catalog, given).runnable().to_data()
    own = [each.key for each in loaded if not each.deployed]
    links = {key: {name: to for name, to in data["links"][key].items() if to in own} for key in own}
    strict = [each.key for each in loaded if each.key in own and not each.translated]
    return Deployment(own[0], 0, {key: data["flows"][key] for key in own}, links, strict=strict)


def _check(loaded: list[Loaded], catalog: Catalog | None, given: Collection[str] | None) -> Bundle:
    inputs = _inputs_passed(loaded, given)
    for each in loaded:
        if each.flow:
            workflows = {name: target.flow for name, target in each.links.items()}
            unbound = each.osop.unbound if each.osop else ()
            ambiguity = _ambiguity_checker(each, each.flow, inputs.get(each, ()))
            calls = CallChecker(
                each.document, catalog, workflows, unbound=unbound, ambiguity=ambiguity
            )
            check_workflow(each.flow, calls, inputs.get(each))
    return Bundle.of(loaded)


def _ambiguity_checker(loaded: Loaded, flow: Flow, given: Collection[str]) -> AmbiguityChecker:
    declared = flow.inputs or {}
    if loaded.deployed:  # It is checked already, but for undeclared inputs.
        return AmbiguityChecker(
            loaded.document, {*given} - declared.keys() if loaded.strict else ()
        )
    if loaded.translated:
        return AmbiguityChecker(loaded.document, declared, translated=True)
    return AmbiguityChecker(loaded.document)


def check_plan(
    data: Any,
    *,
    plan: Plan,
    bundle: Bundle,
    flow: str,
    catalog: Catalog,
    known: Collection[str],
    items: Collection[str] = (),
    bound: Collection[str] = (),
) -> Block:
    """Parse and check what a planner returned. Raises InvalidWorkflow with every problem.

    `flow` is the key of the workflow that holds `plan`. Visible there are the state keys in
    `known`, the `items` of the loops around it, and the built-in names that are `bound`. Each of
    these hides the ones before.
    """
    document = Document(data)
    block = read_steps(document)
    workflows = {
        name: bundle.flows[key]
        for name in plan.among
        if not catalog.has_skill(name) and (key := bundle.resolve(flow, name)) is not None
    }
    owner = bundle.flows[flow]
    ambiguity = AmbiguityChecker(document, None if flow in bundle.strict else ())
    planner = catalog.skills.get(plan.planner)
    brought = planner.brings if planner else ()
    calls = CallChecker(
        document, catalog, workflows, plan.among, brought=brought, ambiguity=ambiguity
    )
    scope = NameScope({*known, *reduced_keys(owner)})
    for item in items:
        scope = NameScope(parent=scope, bound={item}, item=item)
    StepChecker(calls, owner.reducers).block(block, scope.child(bound=bound))
    raise_problems(document)
    return block


def _inputs_passed(loaded: list[Loaded], given: Collection[str] | None) -> dict[Loaded, set[str]]:
    """The names that each workflow is ever passed. One that may be passed any is left out."""
    passed: dict[Loaded, set[str]] = {each: set() for each in loaded}
    passed[loaded[0]].update(given or ())
    unbounded = {loaded[0]} if given is None else set()
    for caller in loaded:
        for step in caller.callers():
            if isinstance(step, Plan):
                unbounded.update(caller.links[name] for name in step.among if name in caller.links)
            elif step.workflow in caller.links:
                passed[caller.links[step.workflow]].update(step.arguments)
    return {each: names for each, names in passed.items() if each not in unbounded}
