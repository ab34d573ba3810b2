"""The coding agent: `workflow.yaml`, around the LangGraph graph of `graph.py`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

WORKFLOW = Path(__file__).with_name("workflow.yaml")


def workflow(limits: Mapping[str, float] = {}, pool: str | None = None) -> dict[str, Any]:
    """Its definition, with a budget, and with every step on one pool."""
    from ruamel.yaml import YAML

    flow: dict[str, Any] = YAML(typ="safe", pure=True).load(WORKFLOW)
    steps = [*flow["steps"]] if pool else []
    for step in steps:
        steps += [*step.get("then", ()), *step.get("undo", ())]
        if "skill" in step or "graph" in step:
            step["pool"] = pool
    return {**flow, "limits": {**flow["limits"], **limits}}
