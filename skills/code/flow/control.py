"""Builds a function's control flow from the kinds and roles of its nodes."""

from collections.abc import Callable, Iterator, Sequence

from stretto.skills.code.flow.accesses import Variables
from stretto.skills.code.flow.steps import EnclosingStatement, Ends, FlowStep, StepGraph
from stretto.skills.code.syntax.shapes import bare, parameters_of
from stretto.skills.code.syntax.tree import AstNode

LANGUAGES = ("python", "javascript", "typescript", "tsx", "go", "java")

Nested = Iterator[AstNode]
"""A statement being drawn. It yields each statement inside it, and resumes once that is drawn,
so nesting costs no recursion."""


def control_flow(function: AstNode) -> list[FlowStep]:
    """Of a function, or of a file's top level. The first step binds the parameters."""
    return _Builder(function).build()


class _Builder:
    def __init__(self, function: AstNode) -> None:
        self._function = function
        self._draw = StepGraph()
        self._variables = Variables(function.tree.language)
        self._labels: dict[str, int] = {}
        self._gotos: list[tuple[str, Ends]] = []
        self._falling: Ends = []
        self._statements: dict[str, Callable[[AstNode], Nested]] = {
            "block": self._block,
            "if": self._if,
            "loop": self._loop,
            "foreach": self._foreach,
            "switch": self._switch,
            "try": self._try,
            "with": lambda node: iter(node.role("items") + node.role("body")),
            "label": self._label,
        }

    def build(self) -> list[FlowStep]:
        function = self._function
        self._step([], [pattern for pattern, _ in parameters_of(function)])
        body = function.one("body") or function
        stack = [iter(body.parts if body.kind == "block" or body is function else [body])]
        while stack:
            node = next(stack[-1], None)
            if node is None:
                stack.pop()
            elif node.kind in self._statements:
                stack.append(self._statements[node.kind](node))
            elif node.kind != "comment":
                self._simple(node)
        for label, ends in self._gotos:
            if label in self._labels:
                self._draw.connect(ends, self._labels[label])
        return self._draw.steps

    def _step(self, values: list[AstNode], patterns: Sequence[AstNode] = ()) -> Ends:
        """Evaluates some values, and gives them to some patterns."""
        return self._draw.add(self._variables.read(values) + self._variables.bind(patterns, values))

    def _simple(self, node: AstNode) -> None:
        ends, kind = self._step([node]), "raise" if _panics(node) else node.kind
        if kind == "goto":
            self._gotos.append((_label_of(node), ends))
        elif kind == "fallthrough":
            self._falling = ends
        elif kind in ("return", "raise", "break", "continue"):
            self._draw.send(ends, kind, _label_of(node))
        else:
            return
        self._draw.ends = []

    def _test(self, tests: list[AstNode]) -> Ends:
        """Goes on where the tests hold, and returns where they fail. `true` never does."""
        tests = [each for each in tests if each.raw.is_named and each.kind != "comment"]
        return self._step(tests) if tests and bare(tests[0]).text not in ("True", "true") else []

    def _block(self, node: AstNode) -> Nested:
        with self._variables.scope():
            yield from node.parts

    def _if(self, node: AstNode) -> Nested:
        draw = self._draw
        with self._variables.scope():
            yield from node.role("init")
            failed = self._test(node.role("test"))
            yield from node.role("then")
            done, draw.ends = draw.ends, failed
            yield from node.role("else")
        draw.ends = done + draw.ends

    def _loop(self, node: AstNode) -> Nested:
        with self._variables.scope():
            yield from node.role("init")
            (top,) = self._step([])
            failed = [] if node.has("after") else self._test(node.role("test"))
            yield from self._turn(node, top, failed)

    def _foreach(self, node: AstNode) -> Nested:
        self._step(values := node.role("value"))
        with self._variables.scope():
            (top,) = self._step([])
            patterns = node.role("target") + node.role("element")
            self._draw.add(self._variables.bind(patterns, values, not node.has("assigns")))
            yield from self._turn(node, top, [top])

    def _turn(self, loop: AstNode, top: int, failed: Ends) -> Nested:
        """A loop's body, the way back to its top, and what follows it."""
        draw = self._draw
        with draw.within(
            EnclosingStatement(("break", "continue"), _label_of(loop.parent))
        ) as frame:
            yield from loop.role("body")
        draw.ends = draw.ends + frame.take("continue")
        yield from loop.role("update")
        if loop.has("after"):
            failed = self._test(loop.role("test"))
        draw.connect(draw.ends, top)
        draw.ends = failed
        yield from loop.role("else")
        draw.ends = draw.ends + frame.take("break")

    def _switch(self, node: AstNode) -> Nested:
        draw, subjects = self._draw, node.role("subject")
        # In Python, a `break` in a `match` belongs to the loop around it.
        breaks = "block scope" in node.tree.language.traits
        frame = EnclosingStatement(("break",) if breaks else (), _label_of(node.parent))
        with self._variables.scope(), draw.within(frame):
            yield from node.role("init")
            untried = self._step(subjects, node.role("target"))
            done, falling, default = Ends(), Ends(), None
            for case in (each for each in node.role("cases") if each.kind == "case"):
                with self._variables.scope():
                    if case.has("default") and not case.has("guard"):
                        draw.ends = falling
                        (default,) = self._step([])
                    else:
                        draw.ends = untried
                        untried = self._case(case, subjects)
                        draw.ends = draw.ends + falling
                    self._falling = []
                    yield from case.role("body")
                falls = node.has("falls") and not case.has("closed")
                falling, self._falling = draw.ends if falls else self._falling, []
                done += [] if falls else draw.ends
            if default is not None:
                draw.connect(untried, default)
        unmatched = [] if default is not None or node.has("waits") else untried
        draw.ends = done + falling + unmatched + frame.take("break")

    def _case(self, case: AstNode, subjects: list[AstNode]) -> Ends:
        failed, patterns = self._step(case.role("test")), case.role("pattern")
        self._draw.add(self._variables.bind(patterns, subjects))
        if len(patterns) == 1 and patterns[0].text.isidentifier() and patterns[0].text.islower():
            failed = []  # A bare name matches anything.
        return failed + self._test(case.role("guard"))

    def _try(self, node: AstNode) -> Nested:
        draw, handlers = self._draw, node.role("handlers")
        frame = EnclosingStatement(("raise",) if handlers else ())
        with draw.within(EnclosingStatement(final=node.has("finally"))) as final:
            with self._variables.scope(), draw.within(frame):
                yield from node.role("resources") + node.role("body")
            yield from node.role("else")
            done, raised = draw.ends, frame.take("raise")
            for handler in handlers:
                draw.ends = raised
                raised = self._test(handler.role("type"))
                with self._variables.scope():
                    self._step([], handler.role("target"))
                    yield from handler.role("body")
                done = done + draw.ends
            draw.send(raised, "raise")
        draw.ends = done + [end for ends in final.caught.values() for end in ends]
        if final.final:
            yield from node.role("finally")
            for kind, label in final.caught:
                draw.send(draw.ends, kind, label)
            draw.ends = draw.ends if done else []

    def _label(self, node: AstNode) -> Nested:
        draw, label = self._draw, _label_of(node)
        (self._labels[label],) = self._step([])
        with draw.within(EnclosingStatement(("break",), label, only_by_label=True)) as frame:
            yield from node.role("body")
        draw.ends = draw.ends + frame.take("break")


def _label_of(node: AstNode | None) -> str:
    return "".join(each.text for each in node.role("label")) if node else ""


def _panics(statement: AstNode) -> bool:
    callees = [callee for each in statement.children[:1] for callee in each.role("callee")]
    language = statement.tree.language
    return statement.kind == "other" and any(language.means(each.text, "raise") for each in callees)
