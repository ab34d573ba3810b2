"""Which state keys a step may leave behind."""

from collections.abc import Iterable
from typing import TypeAlias

from stretto.compose.catalog import Catalog, SkillInfo
from stretto.compose.checks.scope import ANY
from stretto.compose.nodes import Block, CallStep, Each, Node, Plan, SetStep, SkillStep, Where
from stretto.compose.syntax.steps import Unread
from stretto.compose.syntax.values import UNREAD_MAPPING

#: Each key, and the place where `as` or `set` names it, if one does. Only those can conflict.
Written: TypeAlias = dict[str, Where | None]


class Writes:
    """Works out each step's writes once."""

    def __init__(self, catalog: Catalog | None) -> None:
        self._catalog = catalog
        self._known: dict[Node, Written] = {}

    def of(self, node: Node) -> Written:
        """All that may be there after a step, whether it or its fallback ran."""
        if node not in self._known:
            fallback = self.of_block(node.fallback or ())
            undo: Written = dict.fromkeys(self.of_block(node.undo))
            self._known[node] = _union([self.own(node), self.inside(node), fallback, undo])
        return self._known[node]

    def of_block(self, block: Block) -> Written:
        return _union([self.of(node) for node in block])

    def inside(self, node: Node) -> Written:
        """What the steps within a step may write, even if it then fails."""
        if isinstance(node, Plan | Unread):
            return {ANY: None}
        if isinstance(node, Each):  # Only keys with a reducer get out, and those always exist.
            return {}
        return _union([self.of_block(block) for block in node.blocks()])

    def own(self, node: Node) -> Written:
        """What a step writes itself, when it has ended."""
        written: Written = {}
        match node:
            case SkillStep():
                if node.target is None:
                    written[node.skill] = None
                if skill := self._skill(node):
                    written |= dict.fromkeys([ANY, *skill.writes] if skill.updates else ())
                elif self._catalog is None or node.target is None:
                    written[ANY] = None  # What an unknown skill writes is anyone's guess.
            case SetStep() if node.values is UNREAD_MAPPING:
                written[ANY] = None
            case SetStep():
                written = {key: (*node.where, "set", key) for key in node.values}
            case Each(errors=str(key)):
                written[key] = None
        written |= {key: (*node.where, "outputs", key) for key in node.outputs}
        if node.target is not None:
            written[node.target] = (*node.where, "as")
        return written

    def takes(self, node: Node, key: str) -> bool:
        """Whether a step, or one inside it, may read a key: in an expression, or by name."""
        if isinstance(node, SkillStep):
            skill = self._skill(node)
            by_name = skill is not None and key in skill.implied
        else:
            by_name = isinstance(node, CallStep | Plan)
        inner = (one for block in node.blocks() for one in block)
        return (
            (by_name and key not in getattr(node, "arguments", ()))
            or any(template.reads(key) for template in node.templates())
            or any(self.takes(one, key) for one in inner)
        )

    def _skill(self, node: SkillStep) -> SkillInfo | None:
        return self._catalog.skills.get(node.skill) if self._catalog else None


def _union(parts: Iterable[Written]) -> Written:
    union: Written = {}
    for part in parts:
        for key, where in part.items():
            union[key] = union.get(key) or where
    return union
