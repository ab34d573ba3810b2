"""Follows the state through the steps, to find names that cannot exist and clashing writes."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from stretto.compose.checks.ambiguity import how_to_keep, is_variable
from stretto.compose.checks.ask import check_ask, check_receive
from stretto.compose.checks.calls import CallChecker
from stretto.compose.checks.losses import LostWrites
from stretto.compose.checks.scope import ANY, AncestorScope, NameScope
from stretto.compose.checks.writes import Writes
from stretto.compose.expressions import Template
from stretto.compose.hints import nearest
from stretto.compose.nodes import (
    Ask,
    Block,
    CallStep,
    Dag,
    Each,
    Fail,
    GraphStep,
    Match,
    Node,
    Parallel,
    Plan,
    Receive,
    Route,
    SetStep,
    SkillStep,
    Sleep,
    ValueStep,
    Vertex,
    Where,
    While,
)
from stretto.compose.reducers import REPLACE

_EVERYWHERE = frozenset({"state", "run"})
_ONLY_IN = {
    "item": "It exists only inside an `each` that does not rename it.",
    "index": "It exists only inside an `each` or a `while`, or a `dag` that has a `next`.",
    "error": "It exists only inside a `fallback` or a re-plan.",
}


class StepChecker:
    """Gives each name the benefit of the doubt: it is known if any way leads to its being set."""

    def __init__(self, calls: CallChecker, reducers: Mapping[str, str]) -> None:
        self._calls = calls
        self._document = calls.document
        self._reducers = reducers
        self._writes = Writes(calls.catalog)
        self._losses = LostWrites(self._writes, reducers)
        self._ids: set[str] = set()
        self._after_skill = False

    def block(self, block: Block, outer: NameScope) -> NameScope:
        """Check steps that run in order, and return the scope after them."""
        scope = outer.child()
        for node in block:
            self._step(node, scope)
            scope.names.update(self._writes.of(node))
            scope.losses.update(self._losses.of(node))
        return scope

    def template(
        self, template: Template, where: Where, scope: NameScope, writes: Collection[str] = ()
    ) -> None:
        if template.keeps_default:
            self._document.report(where, "Only a `route` takes `default()`.", "Write the value.")
        tested = template.state_keys or frozenset()
        names = sorted(template.names - _EVERYWHERE - template.type_names - tested)
        unknown = [name for name in names if not scope.may_have(name)]
        for name in unknown:
            self._document.report(where, f"Unknown name {name!r}.", self._fix(name, scope))
        if not unknown:
            self._calls.ambiguity.template(template, where, scope, writes)

    def _after(self, node: Node, scope: NameScope) -> NameScope:
        after = scope.child(self._writes.of(node))
        after.losses.update(self._losses.of(node))
        return after

    def _after_body(self, node: Node, scope: NameScope, bound: str) -> NameScope:
        """Once the steps inside a step have run, but before its own writes."""
        after = scope.child(self._writes.inside(node), bound=[bound])
        after.losses.update(self._losses.inside(node))
        return after

    def _condition(self, condition: Template, where: Where, scope: NameScope) -> NameScope:
        """Return the scope that it guards, where a key tested by `has(state.x)` may be used."""
        keys = condition.state_keys
        guarded = scope.child(tested=[ANY] if keys is None else keys)
        self.template(condition, where, guarded)
        return guarded

    def _step(self, node: Node, scope: NameScope) -> None:
        if node.id in self._ids:
            cause = f"The id {node.id!r} is already taken."
            self._document.report((*node.where, "id"), cause, "Give each step its own.")
        if node.id:
            self._ids.add(node.id)
        self._body(node, scope)
        self._mapping(node.periods, node.where, scope)
        if node.outputs:
            after = self._after_body(node, scope, "result")
            self._written(node.outputs, (*node.where, "outputs"), after)
        if node.fallback:
            # A fan-out that fails keeps no write at all, so its fallback expects none.
            self.block(node.fallback, scope.child(self._writes.inside(node), bound=["error"]))
        if node.undo:
            self.block(node.undo, self._after(node, scope))

    def _body(self, node: Node, scope: NameScope) -> None:
        at = node.where
        match node:
            case SkillStep() | CallStep():
                self._mapping(node.arguments, (*at, "with"), scope)
                self._calls.check(node, scope)
                self._after_skill |= isinstance(node, SkillStep)
                if isinstance(node, SkillStep) and node.retry_if:
                    self._condition(node.retry_if, (*at, "retry_if"), scope.child(bound=["error"]))
                if isinstance(node, GraphStep) and node.thread:
                    self.template(node.thread, (*at, "thread"), scope)
                if isinstance(node, GraphStep) and node.update:
                    self.template(node.update, (*at, "update"), scope)
                    if node.arguments or not node.thread:
                        cause = "`update` needs a `thread`, and takes no `with`."
                        self._document.report((*at, "update"), cause, "Change the step so.")
            case Ask():
                parts = {"ask": node.text, "choices": node.choices, "default": node.default}
                self._mapping({key: one for key, one in parts.items() if one}, at, scope)
                check_ask(node, self._document)
            case Receive():
                self._mapping({"default": node.default} if node.default else {}, at, scope)
                check_receive(node, self._document)
            case Route():
                passed = {key: one for key, one in node.arguments.items() if not one.keeps_default}
                self._mapping(passed, (*at, "with"), scope)
                parts = {"route": node.text, "intent": node.intent}
                self._mapping({key: one for key, one in parts.items() if one}, at, scope)
                self._calls.check(node, scope)
            case Plan():
                planning = scope.child(bound=["error"])
                self._mapping(node.arguments, (*at, "with"), planning)
                self._calls.check(node, scope)
                if node.replan:
                    self._calls.ambiguity.spelling(node.replan, (*at, "replan"), scope)
                    self._calls.ambiguity.hidden(node.replan, (*at, "replan"), planning)
            case SetStep():
                self._written(node.values, (*at, "set"), scope)
            case ValueStep():
                self.template(node.value, (*at, "$value"), scope)
            case Sleep():
                self.template(node.until, (*at, "sleep"), scope)
            case Fail():
                self.template(node.message, (*at, "fail"), scope)
            case Each():
                self.template(node.items, (*at, "each"), scope)
                item = scope.child(bound=[node.item, "index"])
                item.item = node.item
                # Inside a loop, an item does not expect the writes of the previous turn's items.
                own = self._losses.inside(node)
                item.losses = {key: None for key in own if scope.loss(key) == own[key]}
                self.block(node.body, item)
            case While():
                turn = self._after_body(node, scope, "index")
                self.block(node.body, self._condition(node.condition, (*at, "while"), turn))
            case Match():
                self._match(node, scope)
            case Parallel():
                self._parallel(node, scope)
            case Dag():
                self._dag(node, scope)
            case _:
                for block in node.blocks():
                    self.block(block, scope)

    def _mapping(self, values: Mapping[str, Template], where: Where, scope: NameScope) -> None:
        for name, template in values.items():
            self.template(template, (*where, name), scope)

    def _written(self, values: Mapping[str, Template], where: Where, scope: NameScope) -> None:
        for key, template in values.items():
            self.template(template, (*where, key), scope, writes=values)
            if not scope.binds(key):
                self._calls.ambiguity.write(key, template, (*where, key), self._reducers.get(key))

    def _match(self, node: Match, outer: NameScope) -> None:
        scope = outer.child()
        for index, case in enumerate(node.cases):
            # The tree does not record how a condition was spelled, but the document does.
            places: list[Where] = [("if",), ("match", "when"), ("match", index, "when")]
            where = next(filter(self._document.has, [node.where + p for p in places]), node.where)
            scope.tested |= self._condition(case.when, where, scope).tested
            self.block(case.body, scope)
        self.block(node.otherwise, scope)

    def _parallel(self, node: Parallel, scope: NameScope) -> None:
        taken: set[str] = set()
        for branch in node.branches:
            self.block(branch, scope)
            for key, where in self._replaced(branch).items():
                if key in taken:
                    self._conflict(key, where, "Two branches of a `parallel`")
                taken.add(key)

    def _dag(self, node: Dag, outer: NameScope) -> None:
        # Steps caught in a cycle, which is reported already, are given every ancestor.
        ancestors = [-1] * len(node.vertices)
        writers: defaultdict[str, int] = defaultdict(int)
        last_writer: dict[str, int] = {}
        for index, vertex in enumerate(node.vertices):
            for key in self._writes.of(vertex.step):
                writers[key] |= 1 << index
        repeating = sum(1 << index for index in node.repeating)
        history = self._losses.history(node)
        for index in node.order:
            vertex, mask = node.vertices[index], repeating * (index in node.repeating)
            for need in vertex.needs:
                mask |= ancestors[need] | 1 << need
            ancestors[index] = mask
            scope: NameScope = AncestorScope(
                parent=outer, writers=writers, ancestors=mask, history=history
            )
            scope = scope.child(
                bound=["index"] * node.routed + ["error"] * (index in node.handlers)
            )
            if vertex.when:
                scope = self._condition(vertex.when, (*vertex.step.where, "when"), scope)
            self._step(vertex.step, scope)
            self._edges(vertex, self._after(vertex.step, scope))
            if node.routed:  # Its branches are often alternatives, which write the same keys.
                continue
            for key, where in self._replaced((vertex.step,)).items():
                if key in last_writer and not mask >> last_writer[key] & 1:
                    self._conflict(key, where, "Two `dag` steps, neither of which needs the other,")
                last_writer[key] = index

    def _edges(self, vertex: Vertex, scope: NameScope) -> None:
        for number, edge in enumerate(vertex.edges):
            if edge.when:
                where = (*vertex.step.where, "next", number, "when")
                own = "result" if edge.after == "success" else "error"
                self._condition(edge.when, where, scope.child(bound=[own]))

    def _replaced(self, block: Block) -> dict[str, Where]:
        """The keys that steps name in `as` or `set`, and that keep only their last write."""
        return {
            key: where
            for key, where in self._writes.of_block(block).items()
            if where and self._reducers.get(key, REPLACE) == REPLACE
        }

    def _conflict(self, key: str, where: Where, writers: str) -> None:
        fix = f"Use different keys, or give it a reducer, as in `state: {{{key}: append}}`."
        self._document.report(where, f"{writers} both write {key!r}.", fix)

    def _fix(self, name: str, scope: NameScope) -> str:
        if name in _ONLY_IN:
            return _ONLY_IN[name]
        if loss := scope.loss(name):
            return f"Each item of an `each` has its own. {how_to_keep(name, loss)}"
        visible = scope.visible() if self._document.wants_hints else set()
        for key in sorted(visible):
            if key.startswith(name) and not is_variable(key):
                return f"A key such as {key!r} is read as state[{key!r}]."
        fix = "Make it an input, or write it in an earlier step with `as` or `set`."
        if self._after_skill:
            fix += " If a skill writes it, annotate that skill `-> Update`."
        return nearest(name, visible | _EVERYWHERE) or fix
