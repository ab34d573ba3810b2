"""Checks a workflow and its inputs, and has the ledger accept them as a run."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from uuid import uuid4

from stretto.compose.bundle import Source
from stretto.compose.catalog import Catalog
from stretto.compose.errors import InvalidInput, InvalidWorkflow, Problem
from stretto.compose.inputs import bind_inputs
from stretto.engine import launch
from stretto.engine.canvas.compiler import compile_chain
from stretto.engine.client.programs import checked
from stretto.engine.ledger.records import dump
from stretto.engine.program import Program
from stretto.engine.services import Services, due_in
from stretto.engine.steps.outline import Outline
from stretto.skills.values import plain

_MAX_NAME = 512


def check(workflow: Source, inputs: Any, catalog: Catalog) -> tuple[Program, dict[str, Any]]:
    """Raises `InvalidWorkflow` or `InvalidInput`. It needs no server."""
    inputs = {} if inputs is None else inputs
    given = frozenset(map(str, inputs)) if isinstance(inputs, Mapping) else None
    program = checked(workflow, catalog, given)
    if isinstance(inputs, Mapping):
        inputs = _as_json(inputs)
    return program, bind_inputs(program.bundle.flows[program.bundle.main], inputs)


def submit(
    services: Services,
    workflow: Source,
    inputs: Mapping[str, Any] | None,
    key: str | None,
    tenant: str,
    permissions: Iterable[str],
) -> str:
    """The run's ID."""
    check_name("tenant", tenant)
    if key is not None:
        check_name("key", key)
    granted = sorted({permissions} if isinstance(permissions, str) else set(map(str, permissions)))
    request = (workflow, inputs, key, tenant, granted)
    # First on the catalog as last read, which saves a trip. The ledger says if that is outdated.
    version, catalog = services.catalog.last
    if version:
        with suppress(InvalidWorkflow):
            if id := _offer(services, catalog, version, *request):
                return id
    return str(_offer(services, services.catalog.read(), None, *request))


def _offer(
    services: Services,
    catalog: Catalog,
    version: str | None,
    workflow: Source,
    inputs: Mapping[str, Any] | None,
    key: str | None,
    tenant: str,
    granted: list[str],
) -> str | None:
    """The run's ID, or None if the catalog no longer has this version."""
    program, bound = check(workflow, inputs, catalog)
    header = launch.first_header(uuid4().hex, program, tenant, granted)
    outline = Outline(header, program, lambda _: ())
    fields = {}
    if key is not None:
        content = json.dumps([program.bundle.to_data(), bound, granted], sort_keys=True)
        fields = {
            "name": key,
            "idempotency": launch.idempotency_key(tenant, key),
            "fingerprint": hashlib.sha256(content.encode()).hexdigest(),
        }
    values = services.values(header.id)
    spec = launch.spec(outline, bound, values, **fields)
    parcel = services.sender.parcel(compile_chain(outline, outline.root.first()))
    reply = services.ledger.change(
        "submit", run=spec, program=program.text, catalog=version or False, parcel=parcel or False
    )
    if reply.get("id") != header.id:
        values.discard()
    if reply.get("outdated"):
        return None
    if reply.get("conflict"):
        cause = f"The key {dump(key)} belongs to run {reply['id']}, which has other content."
        raise InvalidInput(
            [Problem(cause, "Use a new key, or submit the same workflow and inputs.")]
        )
    services.dispatch(due_in(reply), outline)
    return str(reply["id"])


def check_name(what: str, name: Any) -> None:
    if not (isinstance(name, str) and 0 < len(name) <= _MAX_NAME and name.isprintable()):
        fix = f"Use printable text of 1 to {_MAX_NAME} characters."
        raise InvalidInput([Problem(f"{name!r:.80} cannot be a run's {what}.", fix)])


def _as_json(inputs: Mapping[str, Any]) -> dict[str, Any]:
    converted, problems = {}, []
    for name, value in inputs.items():
        try:
            converted[name] = plain(value)
        except ValueError as error:
            problems.append(Problem(f"The input {name!r} cannot be stored: {error}."))
    if problems:
        raise InvalidInput(problems)
    return converted
