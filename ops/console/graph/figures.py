"""Pieces of a drawing, and the ways to put them together. Each is entered and left at its axis."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from stretto.ops.console.graph.layers import Box, LayoutLink, LinkPath, arrange
from stretto.ops.console.run.progress import ItemMarks

CARD_WIDTH, CARD_HEIGHT = 224, 46
_BAR_HEIGHT = 14
_PADDING = 14
_GAP = 24
_LABEL_CHARACTERS = 28
#: The width of a character of a label, whose font has only one.
_CHARACTER = 6.7


@dataclass(slots=True)
class Card:
    #: `step`, `pill` for a fork, `frame` for one that holds others, `note` or `caption`.
    form: str
    title: str
    note: str = ""
    kind: str = ""
    #: A step's status, `pending` or `untaken`. Empty if there is no run.
    status: str = ""
    path: str | None = None
    seconds: float | None = None
    items: ItemMarks | None = None
    #: Its title and note in full.
    hint: str = ""
    width: float = CARD_WIDTH
    height: float = CARD_HEIGHT
    #: Whether it is only a part of the step at its `path`, as a graph's node is.
    is_part: bool = False

    @property
    def head(self) -> float:
        return CARD_HEIGHT + (_BAR_HEIGHT if self.items else 0)


@dataclass(frozen=True, slots=True)
class Wire:
    #: As SVG writes a path.
    line: str
    #: `taken`, `pending` or `untaken`. Empty if there is no run.
    state: str
    #: Whether it is only followed after a failure.
    rescue: bool = False
    #: Its arrowhead, as a path, if it ends at a card.
    arrow: str = ""


@dataclass(frozen=True, slots=True)
class Label:
    text: str
    hint: str
    width: float
    state: str


@dataclass(slots=True)
class Figure:
    box: Box = field(default=Box(0, 0, 0))
    #: Each with where its own axis begins, from where this one's does.
    parts: list[tuple[float, float, "Figure | Card | Wire | Label"]] = field(default_factory=list)
    #: The states of the wires that lead in and out. Nothing leads out of a `fail`.
    entry: str = ""
    exit: str | None = ""
    #: For a way that parts from others, the condition on which it is taken.
    label: str = ""

    def flat(
        self, x: float = 0, y: float = 0
    ) -> Iterator[tuple[float, float, Card | Wire | Label]]:
        for dx, dy, part in self.parts:
            if isinstance(part, Figure):
                yield from part.flat(x + dx, y + dy)
            else:
                yield round(x + dx, 1), round(y + dy, 1), part


class FigureEdge(NamedTuple):
    source: int
    target: int
    state: str
    label: str = ""
    rescue: bool = False
    weight: float = 1


def columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(one) in "WF") for one in text)


def fit(text: str, width: float) -> str:
    """On one line, of so many columns at most."""
    line = " ".join(text[:400].split())
    if columns(line) <= width:
        return line
    line = line[: max(int(width) - 1, 0)]
    while line and columns(line) >= width:
        line = line[:-1]
    return f"{line.rstrip()}…"


def single(card: Card, entry: str = "", exit: str | None = "") -> Figure:
    card.height += card.head - CARD_HEIGHT
    return Figure(Box(card.width / 2, card.width / 2, card.height), [(0, 0, card)], entry, exit)


def remark(text: str, state: str, path: str | None = None) -> Figure:
    """It stands for steps that are not drawn. With a path, it leads to them."""
    width = min(columns(text) * 7 + 28, CARD_WIDTH)
    return single(Card("note", text, path=path, width=width, height=26), state, state)


def headed(text: str, figure: Figure) -> Figure:
    """With a line of small text above it."""
    line = Card("caption", fit(text, 34), hint=text, height=18)
    box = figure.box._replace(height=figure.box.height + line.height)
    return Figure(box, [(0, 0, line), (0, line.height, figure)], figure.entry, figure.exit)


def framed(card: Card, inside: Figure) -> Figure:
    left, right, height = inside.box
    card.form, card.width = "frame", max(left + right, CARD_WIDTH) + 2 * _PADDING
    card.height = card.head + height + 2 * _PADDING
    box = Box(card.width / 2, card.width / 2, card.height)
    offset = (left - right) / 2
    return Figure(box, [(0, 0, card), (offset, card.head + _PADDING, inside)])


def stacked(figures: Sequence[Figure]) -> Figure:
    if not figures:
        return Figure()
    whole, top = Figure(entry=figures[0].entry, exit=figures[-1].exit), 0.0
    for above, figure in zip([None, *figures], figures, strict=False):
        if above and above.exit is not None:
            state = figure.entry if above.exit != "untaken" else "untaken"
            whole.parts.append((0, top - _GAP, Wire(f"M0 0V{_GAP}", state, arrow=_tip(0, _GAP))))
        whole.parts.append((0, top, figure))
        top += figure.box.height + _GAP
    lefts, rights, _ = zip(*(figure.box for figure in figures), strict=True)
    whole.box = Box(max(lefts), max(rights), top - _GAP)
    return whole


def beside(main: Figure, side: Figure, label: str) -> Figure:
    """With something to its right that the way through does not pass."""
    tag = _label(label, side.entry)
    start, middle = main.box.right, CARD_HEIGHT / 2
    end = start + tag.width + 2 * _PADDING
    box = Box(main.box.left, end + sum(side.box[:2]), max(main.box.height, side.box.height))
    whole = Figure(box, [(0, 0, main), (end + side.box.left, 0, side)], main.entry, main.exit)
    wire = Wire(f"M{start} 0H{end}", side.entry, True, f"M{end} 0l-6 -3.5v7z")
    whole.parts.append((0, middle, wire))
    whole.parts.append(((start + end) / 2 - 2, middle, tag))
    if main.exit is not None and box.height > main.box.height:
        rest = Wire(f"M0 {main.box.height}V{box.height}", main.exit)
        whole.parts.append((0, 0, rest))
    return whole


def network(
    figures: Sequence[Figure], edges: Sequence[FigureEdge], *, spine: bool = False
) -> Figure:
    """Any directed graph. With `spine`, the way through it is from the first to the last."""
    labels = [_label(edge.label, edge.state) for edge in edges]
    links = [
        LayoutLink(edge.source, edge.target, label.width, edge.weight)
        for edge, label in zip(edges, labels, strict=True)
    ]
    layout = arrange([figure.box for figure in figures], links, spine=spine)
    axis = layout.places[0][0]
    whole = Figure(Box(axis, layout.width - axis, layout.height), [], figures[0].entry)
    whole.parts += ((x - axis, y, one) for (x, y), one in zip(layout.places, figures, strict=True))
    for edge, label, route in zip(edges, labels, layout.routes, strict=True):
        arrow = _tip(*route.points[-1]) if figures[edge.target].box.height else ""
        whole.parts.append((-axis, 0, Wire(_line(route), edge.state, edge.rescue, arrow)))
        if label.text:
            whole.parts.append((route.label[0] - axis, route.label[1], label))
    return whole


def forked(card: Card, arms: Sequence[Figure]) -> Figure:
    """Ways that part at a card, and meet again if any leads on."""
    card.form, card.title = "pill", fit(card.title, 24)
    card.width, card.height = round(columns(card.title) * 7.3 + 48), 28
    figures, edges = [single(card), *arms], []
    for place, arm in enumerate(arms, 1):
        edges.append(FigureEdge(0, place, arm.entry, arm.label))
        if arm.exit is not None:
            edges.append(FigureEdge(place, len(figures), arm.exit))
    if len(edges) > len(arms):
        return network([*figures, Figure()], edges, spine=True)
    figure = network(figures, edges)
    figure.exit = None
    return figure


def _label(text: str, state: str) -> Label:
    short = fit(text, _LABEL_CHARACTERS)
    return Label(short, text, round(columns(short) * _CHARACTER + 14) if short else 0, state)


def _tip(x: float, y: float) -> str:
    return f"M{x:g} {y:g}l-3.5 -6h7z"


def _line(route: LinkPath) -> str:
    line, last = "M{:g} {:g}".format(*route.points[0]), len(route.points) - 2
    for place, ((x1, y1), (x2, y2)) in enumerate(pairwise(route.points)):
        if route.back and place in (1, last):  # It turns under its source, and over its target.
            turn, corner = y1 + (14 if place == 1 else -18), max(-12, min((x2 - x1) / 2, 12))
            line += f"Q{x1:g} {turn:g} {x1 + corner:g} {turn:g}H{x2 - corner:g}"
            line += f"Q{x2:g} {turn:g} {x2:g} {(turn + 2 * y2) / 3:g}V{y2:g}"
        elif x1 == x2:
            line += f"V{y2:g}"
        else:
            # It ends straight, so that its arrow does.
            end = y2 - 6 if place == last else y2
            middle = (y1 + end) / 2
            line += f"C{x1:g} {middle:g} {x2:g} {middle:g} {x2:g} {end:g}V{y2:g}"
    return line
