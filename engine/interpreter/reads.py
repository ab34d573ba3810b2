"""Which state keys some steps may read, as far as that can be told before they run."""

from collections.abc import Collection, Iterable

from stretto.compose.expressions import Template
from stretto.compose.nodes import Block, Node, Plan, SkillStep, walk
from stretto.engine.interpreter.program import lists_skills
from stretto.engine.interpreter.state import SKILLS_CALLED
from stretto.engine.interpreter.strand import Strand


def keys_read(strand: Strand, block: Block, more: Iterable[Template] = ()) -> set[str] | None:
    """None if they may read any."""
    names: set[str] = set()
    templates = list(more)
    for node in walk(block):
        if isinstance(node, Plan):
            return None
        names.update(_implied(strand, node))
        templates += node.templates()
    if "state" in names or any(one.state_keys is None for one in templates):
        return None
    if any(map(lists_skills, templates)):
        names.add(SKILLS_CALLED)
    return names.union(*(one.names | (one.state_keys or set()) for one in templates))


def _implied(strand: Strand, node: Node) -> Collection[str]:
    pinned = strand.outline.implied(node)
    # A skill's code may have changed since the run began.
    if isinstance(node, SkillStep) and (skill := strand.worker.registry.skills.get(node.skill)):
        return {*pinned, *skill.implied(node.arguments)}
    return pinned
