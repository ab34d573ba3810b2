"""What the ledger needs to create a run, whether it is submitted or called by another."""

from collections.abc import Mapping
from typing import Any

from stretto.compose.nodes import Limits
from stretto.engine.ledger.connection import key
from stretto.engine.ledger.records import FORMAT, Header, budget, dump, millis
from stretto.engine.ledger.values import Values
from stretto.engine.program import Program
from stretto.engine.steps.outline import Outline

DEFAULT_LIMITS = Limits(steps=1_000_000, depth=5, calls=50, repeats=4)


def limit(limits: Limits, name: str) -> int:
    declared: int | None = getattr(limits, name)
    return getattr(DEFAULT_LIMITS, name) if declared is None else declared


def first_header(id: str, program: Program, tenant: str, permissions: list[str]) -> Header:
    main = program.bundle.main
    limits = program.bundle.flows[main].limits
    depth, calls, repeats = (limit(limits, name) for name in ("depth", "calls", "repeats"))
    budgets = [(id, budget(limits.tokens, limits.usd))]
    return Header(id, program.digest, main, tenant, permissions, budgets, depth, calls, repeats)


def idempotency_key(tenant: str, name: str) -> str:
    return key("key", dump([tenant, name]))


def spec(
    outline: Outline, inputs: Mapping[str, Any], values: Values, **fields: Any
) -> dict[str, Any]:
    """Raises `ValueError` if an input cannot be stored."""
    header, flow = outline.header, outline.flow
    refs = {name: values.store(value) for name, value in inputs.items()}
    fields |= {
        "format": FORMAT,
        "header": dump(header),
        "program": header.program,
        "workflow": flow.name,
        "tenant": header.tenant,
        "lineage": header.lineage and dump(header.lineage),
        "max_steps": str(limit(flow.limits, "steps")),
        "undoable": int(header.flow in outline.program.undoable),
    }
    timed = flow.limits.time is not None and not header.undoing
    return {
        "id": header.id,
        "fields": {name: value for name, value in fields.items() if value},
        "time": timed and millis(flow.limits.time or 0),
        "inputs": dump(refs),
        "cells": [(name, ref, False) for name, ref in refs.items()],
        "start": outline.target(outline.root.first()),
    }
