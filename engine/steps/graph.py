"""`graph`: takes its thread, and is then called like a skill. `engine/graphs/` runs it."""

from stretto.compose.nodes import GraphStep
from stretto.engine.failure import Failure, StepFailed
from stretto.engine.ledger import threads
from stretto.engine.ledger.records import Stale, dump, task_id
from stretto.engine.ledger.threads import Thread
from stretto.engine.steps import skill
from stretto.engine.steps.moves import Move, Postponed, Wait
from stretto.engine.steps.positions import Step
from stretto.engine.steps.strand import Strand


def run(strand: Strand, step: Step, node: GraphStep) -> Move:
    skill.find(strand, node.skill, node.pool)
    task = strand.report["task_id"] = task_id(strand.outline.id, strand.claim.identity)
    return skill.run(
        strand, step, node, None if strand.attempt else _open(strand, step, node, task)
    )


def _open(strand: Strand, step: Step, node: GraphStep, task: str) -> Thread:
    services, header = strand.services, strand.outline.header
    name, named = task, None
    # A fork from a checkpoint has a copy of its own, and leaves the conversation as it is.
    grafted = header.graft is not None and header.graft["at"] == step.path
    if node.thread and not grafted:
        try:
            name = threads.name_from(strand.render(step, node.thread))
        except ValueError as error:
            raise StepFailed(Failure("expression", str(error))) from None
        named = threads.line(header.tenant, name, services.settings.thread_retention)
    own = threads.step_home(task)
    home = named["home"] if named else own
    about = dump({"tenant": header.tenant, "home": home})
    request = {"own": own, "about": about, "named": named or False}
    reply = services.act("open_thread", **request, **strand.fence._asdict())
    if reply.get("stale"):
        raise Stale
    if not reply["admitted"]:
        strand.emit(step, "waiting", reason=f"limit:thread:{name}")
        raise Postponed(Wait("thread"))
    return Thread(services.ledger, name, home, strand.fence, has_past=grafted or bool(named))
