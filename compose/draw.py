"""Draws a workflow, and those it calls, as a Mermaid flowchart."""

import re
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from stretto.compose import nodes
from stretto.compose.bundle import Bundle
from stretto.compose.expressions import Template
from stretto.compose.expressions.conversion import as_text
from stretto.compose.hints import shorten
from stretto.compose.nodes import Block, Node

# Mermaid reads quotes, HTML, Markdown, `%%` directives, `$$` formulas and `fa:` icons even inside
# a quoted label, so all but plainly harmless characters are written as numeric entities.
_UNSAFE = re.compile(r"[^\w ,.()'/=?!+\-→…]|(?<![^\W_])_|_(?![^\W_])")
_BOX, _ROUND, _DECISION, _FAN, _CHILD = "[ ]", "([ ])", "{ }", "{{ }}", "[[ ]]"


class _Exit(NamedTuple):
    """An arrow that waits for the next step to point at."""

    source: str
    label: str = ""
    dotted: bool = False


def draw(bundle: Bundle) -> str:
    """Return Mermaid source. Dotted arrows lead to fallbacks, undos and called workflows."""
    return _Chart(bundle).draw()


class _Chart:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._flow = bundle.main
        self._ids = (f"n{number}" for number in count())
        self._starts = {key: next(self._ids) for key in bundle.flows}
        self._lines = ["flowchart TD"]
        # Listed last, because an arrow inside a subgraph would pull both of its ends in.
        self._arrows: list[str] = []

    def draw(self) -> str:
        for key, flow in self._bundle.flows.items():
            self._flow, start = key, self._starts[key]
            self._lines.append(f"{start}([{_quote(flow.name)}])")
            exits = self._block(flow.steps, [_Exit(start)])
            if flow.fallback is not None:
                exits += self._block(flow.fallback, [_Exit(start, "fallback", dotted=True)])
            if exits:
                self._node(_ROUND, "output" if flow.output else "end", exits)
        return "\n    ".join([*self._lines, *self._arrows]) + "\n"

    def _block(self, block: Block, exits: list[_Exit]) -> list[_Exit]:
        for node in block:
            exits = self._step(node, exits)
        return exits

    def _step(self, node: Node, entries: list[_Exit]) -> list[_Exit]:
        framed = bool(node.blocks()) and (node.fallback is not None or bool(node.undo))
        if framed:
            frame = next(self._ids)
            self._lines.append(f"subgraph {frame} [{_quote(node.id or 'steps')}]")
        head, exits = self._body(node, entries)
        if framed:
            self._lines.append("end")
            head = frame
        self._block(node.undo, [_Exit(head, "undo", dotted=True)])
        if node.fallback is not None:
            exits = exits + self._block(node.fallback, [_Exit(head, "fallback", dotted=True)])
        return exits

    def _body(self, node: Node, entries: list[_Exit]) -> tuple[str, list[_Exit]]:
        """Draw a step without its fallback and undo. Return its first shape and its exits."""
        shape, text = _caption(node)
        head = self._node(shape, f"{text} → {node.target}" if node.target else text, entries)
        exits = [_Exit(head)]
        match node:
            case nodes.Steps():
                exits = self._block(node.steps, exits)
            case nodes.Parallel(branches=branches) if branches:
                exits = self._join(end for each in branches for end in self._block(each, exits))
            case nodes.Each():
                exits = self._join(self._block(node.body, exits))
            case nodes.Match():
                arms = [(_text(case.when), case.body) for case in node.cases]
                arms.append(("else", node.otherwise))
                exits = [end for on, body in arms for end in self._block(body, [_Exit(head, on)])]
            case nodes.While():
                self._point(self._block(node.body, [_Exit(head, "true")]), head)
                exits = [_Exit(head, "false")]
            case nodes.Dag(vertices=vertices) if vertices:
                exits = self._dag(node, head)
            case nodes.Plan():
                self._link(head, node.among, "may call")
            case nodes.CallStep():
                self._link(head, [node.workflow], "calls")
            case nodes.Fail():
                exits = []
        return head, exits

    def _dag(self, node: nodes.Dag, head: str) -> list[_Exit]:
        ends: dict[int, list[_Exit]] = {}
        for index in node.order:
            vertex = node.vertices[index]
            entries = [end for need in vertex.needs for end in ends[need]]
            entries = entries if vertex.needs else [_Exit(head)]
            if vertex.when:
                entries = [_Exit(self._node(_DECISION, "when", entries), _text(vertex.when))]
            ends[index] = self._step(vertex.step, entries)
        needed = {need for vertex in node.vertices for need in vertex.needs}
        return self._join(end for index in ends if index not in needed for end in ends[index])

    def _link(self, source: str, names: Iterable[str], label: str) -> None:
        for name in names:
            if (key := self._bundle.resolve(self._flow, name)) is not None:
                self._point([_Exit(source, label, dotted=True)], self._starts[key])

    def _join(self, exits: Iterable[_Exit]) -> list[_Exit]:
        return [_Exit(self._node(_FAN, "join", list(exits)))]

    def _node(self, shape: str, text: str, entries: list[_Exit]) -> str:
        name = next(self._ids)
        self._lines.append(name + shape.replace(" ", _quote(text)))
        self._point(entries, name)
        return name

    def _point(self, exits: list[_Exit], target: str) -> None:
        for source, label, dotted in exits:
            arrow = ("-.->" if dotted else "-->") + (f"|{_quote(label)}|" if label else "")
            self._arrows.append(f"{source} {arrow} {target}")


def _caption(node: Node) -> tuple[str, str]:
    match node:
        case nodes.GraphStep():
            shape, text = _CHILD, f"graph {node.skill}"
        case nodes.Ask():
            shape, text = _ROUND, f"ask {_text(node.text)}"
        case nodes.SkillStep():
            shape, text = _BOX, node.skill
        case nodes.SetStep():
            shape, text = _BOX, f"set {', '.join(node.values)}"
        case nodes.Each():
            shape, text = _FAN, f"each {node.item} in {_text(node.items)}"
        case nodes.Match():
            shape, text = _DECISION, "if" if len(node.cases) == 1 else "match"
        case nodes.While():
            shape, text = _DECISION, f"while {_text(node.condition)}"
        case nodes.Route():
            shape, text = (
                _DECISION,
                f"route to {', '.join(dict.fromkeys(node.named)) or 'any skill'}",
            )
        case nodes.Plan():
            shape, text = _CHILD, f"plan {node.planner} among {', '.join(node.among)}"
        case nodes.CallStep():
            shape, text = _CHILD, f"call {node.workflow}"
        case nodes.Sleep():
            shape, text = _ROUND, f"sleep {_text(node.until)}"
        case nodes.Fail():
            shape, text = _ROUND, f"fail {_text(node.message)}"
        case _:
            shape, text = _FAN, type(node).__name__.lower()
    return shape, f"{node.id}: {text}" if node.id else text


def _text(template: Template) -> str:
    return shorten(as_text(template.source))


def _quote(text: str) -> str:
    return '"' + _UNSAFE.sub(lambda match: f"#{ord(match[0])};", shorten(text, 120)) + '"'
