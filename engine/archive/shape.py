"""A run's workflow and its plans, whether the run is in Redis or only in history."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

from stretto.compose.nodes import Block, Flow, Node
from stretto.compose.parse import parse_steps
from stretto.engine.archive.archive import Archive
from stretto.engine.interpreter import paths, positions
from stretto.engine.interpreter.outlines import Outlines
from stretto.engine.interpreter.positions import Position, Step
from stretto.engine.interpreter.program import Program


@dataclass(frozen=True, slots=True)
class Shape:
    flow: Flow
    #: The JSON of the plan at a path. It is asked each time, since a retry may plan anew.
    stored_plan: Callable[[str], str | None] = lambda _: None

    @classmethod
    def of(cls, outlines: Outlines, archive: Archive, id: str) -> "Shape | None":
        runs = outlines.ledger.runs
        if header := runs.header(id):
            return cls(outlines.of(header).flow, partial(runs.plan, id))
        if found := archive.definition(id):
            return cls(Program.parse(found.program).bundle.flows[found.flow], found.plans.get)
        return None

    @property
    def root(self) -> Step:
        return Step.root(self.flow)

    def plan(self, path: str) -> Block:
        text = self.stored_plan(path)
        return _parsed(text) if text else ()

    def find(self, path: str) -> Position | None:
        return paths.find(self.root, path, self.plan)

    def node(self, path: str) -> Node | None:
        position = self.find(path)
        return positions.step_of(position).node if position else None


@lru_cache(256)
def _parsed(text: str) -> Block:
    return parse_steps(json.loads(text))
