"""Tells the name of a question that a run may yet ask from a slip."""

from collections.abc import Iterator, Sequence

from stretto.compose import nodes
from stretto.compose.answers import offered
from stretto.compose.catalog import Catalog
from stretto.compose.hints import choices, nearest
from stretto.compose.nodes import Ask, Block, CallStep, GraphStep, Node, Plan
from stretto.engine.errors import InvalidAnswer
from stretto.engine.interpreter import paths
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.positions import CHOSEN, Frame, Step
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.ledger.questions import Asking


def expect(ledger: Ledger, catalog: Catalog, outline: Outline, name: str) -> Asking | None:
    """What is known of a question that is not open. Raises `InvalidAnswer` if it has no such."""
    steps = list(_steps(ledger, outline))
    named = [one for one in steps if one.id == name and isinstance(one, Ask | Plan | GraphStep)]
    # If one of several minds who answers, a nameless early answer might be lost on that one.
    personal = [one for one in named if isinstance(one, Ask) and (one.approvers or one.quorum > 1)]
    if any(isinstance(one, nodes.FunctionStep) for one in steps) and not named:
        return None  # A function may ask anything.
    match personal[:1] or named or _at_path(outline, name):
        case [Ask() as ask]:
            known = ask.choices.render({}) if ask.choices and ask.choices.constant else None
            known = known or offered(ask.schema)
            return Asking(name, [], "", known, ask.schema, None, ask.approvers, ask.quorum)
        case []:
            _check_name(ledger, catalog, outline.id, steps, name)
    return None


def _check_name(
    ledger: Ledger, catalog: Catalog, run: str, steps: Sequence[Node], name: str
) -> None:
    """Only a graph's node, or a question that has been asked, may have a name that no step has."""
    ids = {one.id for one in steps if one.id and isinstance(one, Ask | Plan | GraphStep)}
    used = {one.skill for one in steps if isinstance(one, GraphStep)}
    used.update(skill for one in steps if isinstance(one, Plan) for skill in one.among)
    known = (catalog.skills[skill] for skill in used & catalog.skills.keys())
    graphs = [skill.nodes for skill in known if skill.kind == "graph"]
    ids.update(*graphs)
    if name in ids or ledger.questions.was_asked(run, name):
        return
    if not (all(graphs) or nearest(name, ids)):  # It may be a node of one that lists none.
        return
    fix = choices(name, ids, "Those that have a name")
    if any(isinstance(one, Plan) for one in steps) and not nearest(name, ids):
        fix += " One that a planner writes can be answered once it is in a plan."
    raise InvalidAnswer(f"The workflow has no question {name!r}. {fix}")


def _steps(ledger: Ledger, outline: Outline) -> Iterator[Node]:
    """Those of its workflows, and of the plans that it has made so far."""
    flows = outline.program.bundle.flows.values()
    written = [node for flow in flows for node in flow.nodes()]
    yield from written
    if any(isinstance(node, Plan) for node in written):
        for path in ledger.runs.plans(outline.id):
            yield from nodes.walk(outline.plan(path))


def _at_path(outline: Outline, path: str) -> list[Node]:
    """The `ask` at a path, or the `plan` whose approval that is. It may lead into child runs."""
    bundle, flow = outline.program.bundle, outline.header.flow
    *calls, last = path.split("/call/")
    plan = outline.plan
    for call in calls:
        match paths.find(Step.root(bundle.flows[flow]), call, plan):
            case Step(node=CallStep(workflow=name)) if called := bundle.resolve(flow, name):
                flow, plan = called, _no_plan
            case _:
                return []
    match paths.find(Step.root(bundle.flows[flow]), last, plan):
        case Step(node=Ask() as ask):
            return [ask]
        case Frame(kind=kind, owner=Step(node=Plan() as planning)) if kind in CHOSEN:
            return [planning]
    return []


def _no_plan(path: str) -> Block:
    """A child's plans are its own."""
    return ()
