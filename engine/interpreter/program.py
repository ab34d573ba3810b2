"""What a run pins: its workflows, and the pools of the skills that they name."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from stretto.compose.bundle import Bundle
from stretto.compose.catalog import Catalog
from stretto.compose.expressions import Template
from stretto.compose.nodes import Flow, FunctionStep, Plan, Route, SkillStep
from stretto.compose.reducers import BUILT_IN
from stretto.engine.ledger.records import CONTROL, FORMAT, dump

_NOT_ANOTHER_FIELD = re.compile(r"run\b(?!\.(id|tenant|scheduled_at|labels|tokens|cost_usd)\b)")


class Pin(NamedTuple):
    pool: str
    #: The parameters that may be filled from the state, by name.
    required: list[str]
    brings: list[str]


def lists_skills(template: Template) -> bool:
    """Whether it may read `run.skills_called`."""
    return "run" in template.names and bool(_NOT_ANOTHER_FIELD.search(str(template.source)))


def _rehearsed(definition: Mapping[str, Any]) -> dict[str, Any]:
    if "function" in definition:  # A loop on placeholders would spend these through no fault.
        limits = (definition.get("limits") or {}).items()
        return {**definition, "limits": {k: v for k, v in limits if k not in ("steps", "time")}}
    # Users' reducers are users' code, which a rehearsal does not run.
    reducers = (definition.get("state") or {}).items()
    return {**definition, "state": {key: name for key, name in reducers if name in BUILT_IN}}


@dataclass(frozen=True, eq=False)
class Program:
    bundle: Bundle
    pins: Mapping[str, Pin]
    #: For a rehearsal, the JSON Schema of each skill's result.
    rehearsal: Mapping[str, Any] | None = None
    #: Whether some of a rehearsal's inputs are placeholders.
    made_up: bool = False

    @classmethod
    def of(cls, bundle: Bundle, catalog: Catalog) -> "Program":
        names: set[str] = set()
        for node in (node for flow in bundle.flows.values() for node in flow.nodes()):
            if isinstance(node, SkillStep):
                names.add(node.skill)
            elif isinstance(node, Route):
                names.update((node.planner, *node.named))
                if not node.among and node.planner != "static_router":
                    names.update(one.name for one in catalog.skills.values() if one.takes_requests)
            elif isinstance(node, Plan):
                names.update((node.planner, *node.among))
        names.update(*(catalog.skills[name].brings for name in names & catalog.skills.keys()))
        used = (catalog.skills[name] for name in sorted(names & catalog.skills.keys()))
        return cls(bundle, {info.name: Pin(info.pool, info.implied, info.brings) for info in used})

    @classmethod
    def rehearsing(cls, bundle: Bundle, catalog: Catalog) -> "Program":
        pins = cls.of(bundle, catalog).pins
        results = {name: catalog.skills[name].returns for name in pins}
        data = bundle.to_data()
        flows = {key: _rehearsed(flow) for key, flow in data["flows"].items()}
        return cls(Bundle.from_data(data | {"flows": flows}), pins, results)

    @classmethod
    def parse(cls, text: str) -> "Program":
        stored = json.loads(text)
        pins = {name: Pin(*pin) for name, pin in stored["pins"].items()}
        return cls(
            Bundle.from_data(stored["bundle"]), pins, stored.get("rehearsal"), "made_up" in stored
        )

    @cached_property
    def text(self) -> str:
        stored = {"format": FORMAT, "bundle": self.bundle.to_data(), "pins": self.pins}
        stored |= {"made_up": True} if self.made_up else {}
        return dump(stored | ({} if self.rehearsal is None else {"rehearsal": self.rehearsal}))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @cached_property
    def pools(self) -> set[str]:
        """Every pool that a run of it could need."""
        nodes = (node for flow in self.bundle.flows.values() for node in flow.nodes())
        named = {
            one.pool for one in nodes if isinstance(one, SkillStep | FunctionStep) and one.pool
        }
        return named | {pin.pool for pin in self.pins.values()} - {CONTROL}

    @property
    def has_function(self) -> bool:
        return any(flow.function for flow in self.bundle.flows.values())

    @cached_property
    def undoable(self) -> frozenset[str]:
        """The workflows that have an `undo`, or are functions and so may clean up."""
        flows = self.bundle.flows.items()
        return frozenset(
            key for key, one in flows if one.function or any(n.undo for n in one.nodes())
        )

    @cached_property
    def listing_skills(self) -> frozenset[str]:
        """The workflows that may read `run.skills_called`. The others do not pay to keep it."""

        def may_read(flow: Flow) -> bool:
            used = [flow.output, *(one for node in flow.nodes() for one in node.templates())]
            plans = any(isinstance(node, Plan) for node in flow.nodes())
            return plans or any(lists_skills(one) for one in used if one)

        return frozenset(key for key, flow in self.bundle.flows.items() if may_read(flow))
