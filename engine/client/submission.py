"""Checks a workflow and its inputs, and has the ledger accept them as a run."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import uuid4

from stretto.compose.bundle import Source
from stretto.compose.catalog import Catalog, Deployment
from stretto.compose.errors import InvalidInput, InvalidWorkflow, Problem
from stretto.compose.inputs import bind_inputs
from stretto.engine.canvas.compiler import compile_chain
from stretto.engine.client import deployments, firing
from stretto.engine.client.order import Order, as_json
from stretto.engine.interpreter.outline import Outline
from stretto.engine.interpreter.program import Program
from stretto.engine.interpreter.programs import checked
from stretto.engine.interpreter.starting import first_header, new_run
from stretto.engine.ledger.records import dump
from stretto.engine.runtime.services import Services


def check(
    workflow: Source | Deployment, inputs: Any, catalog: Catalog
) -> tuple[Program, dict[str, Any]]:
    """Raises `InvalidWorkflow` or `InvalidInput`. It needs no server."""
    inputs = {} if inputs is None else inputs
    given = frozenset(map(str, inputs)) if isinstance(inputs, Mapping) else None
    program = checked(workflow, catalog, given)
    if isinstance(inputs, Mapping):
        inputs = as_json(inputs)
    return program, bind_inputs(program.bundle.flows[program.bundle.main], inputs)


def submit(services: Services, order: Order) -> str:
    """The run's ID. It is empty for a scheduled run that was not to start."""
    # First on the catalog as last read, which saves a trip. The ledger says if that is outdated.
    version, catalog = services.ledger.catalog.last
    if version:
        with suppress(InvalidWorkflow, InvalidInput):
            if (id := _offer(services, order, catalog, version)) is not None:
                return id
    return str(_offer(services, order, services.ledger.catalog.read(), None))


def _offer(services: Services, order: Order, catalog: Catalog, version: str | None) -> str | None:
    """The run's ID, or None if the catalog no longer has this version."""
    source = deployments.resolve(order.workflow, catalog, services.ledger, order.tenant)
    program, bound = check(source, order.inputs, catalog.seen_by(order.tenant))
    return submit_checked(services, order, source, program, bound, version)


def submit_checked(
    services: Services,
    order: Order,
    source: object,
    program: Program,
    bound: Mapping[str, Any],
    version: str | None = None,
) -> str | None:
    id = uuid4().hex
    header = first_header(
        id,
        program,
        order.tenant,
        order.permissions,
        priority=order.priority,
        allowance=order.allowance,
        trace=dict(order.trace),
        labels=dict(order.labels),
        scheduled_at=order.firing["scheduled_at"] if order.firing else None,
    )
    outline = Outline(header, program)
    values = services.ledger.values(id, is_new=True)
    try:
        run = new_run(outline, bound, services.ledger, values)
    except ValueError as error:
        raise InvalidInput([Problem(str(error))]) from None
    run.program, run.has_files = program.text, values.has_files
    run.at, run.delay = order.start()
    if order.firing:
        run.turn = firing.turn_of(order.firing, run.turn)
    if order.key is not None:
        run.key, run.fingerprint = order.key, _fingerprint(order, source, program, bound)
    if isinstance(source, Deployment):
        run.version = source.version
    message = None
    if not (run.at or run.delay or run.turn):
        message = services.sender.prepare(compile_chain(outline, outline.root.first()))
    submitted = services.ledger.runs.submit(
        run, catalog=version, message=message, firing=order.firing
    )
    if submitted.id != id:
        values.discard()
    if submitted.outdated:
        return None
    if submitted.conflict:
        cause = f"The key {dump(order.key)} belongs to run {submitted.id}, which has other content."
        raise InvalidInput(
            [Problem(cause, "Use a new key, or submit the same workflow and inputs.")]
        )
    services.dispatcher.send(submitted.woken, outline)
    return submitted.id


def _fingerprint(order: Order, source: object, program: Program, bound: Any) -> str:
    """A request that is repeated after a new version was deployed is still the same request."""
    content = [program.bundle.to_data(), bound]
    if isinstance(source, Deployment):
        content = [source.name, as_json(order.inputs or {})]
    text = json.dumps([*content, order.permissions], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
