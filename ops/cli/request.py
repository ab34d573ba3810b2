"""What `run` and `submit` are asked to start."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from stretto.compose.bundle import Bundle
from stretto.compose.catalog import Catalog
from stretto.compose.check import prepare
from stretto.compose.loader import load_all
from stretto.engine.client import deployments, submission
from stretto.engine.client.client import Client
from stretto.engine.client.operator import OperatorClient
from stretto.engine.client.order import DEFAULT_TENANT, Order, Published
from stretto.engine.client.run import Run
from stretto.engine.client.submittable import check_inputs
from stretto.engine.interpreter.program import Program
from stretto.engine.ledger.catalog import SharedCatalog
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.settings import Settings
from stretto.ops.cli import output
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.functions import load_function
from stretto.ops.cli.inputs import (
    Schemas,
    as_typed,
    read_assigned,
    read_inputs_file,
    split_assignments,
    unquoted,
)
from stretto.skills.workflows.declared import DeclaredWorkflow


@dataclass(frozen=True, slots=True)
class RunArguments:
    """The command line's arguments, before any is checked."""

    flow: Path
    assignments: Sequence[str] = ()
    inputs_file: Path | None = None
    key: str | None = None
    tenant: str | None = None
    permissions: Sequence[str] = ()
    at: str | None = None
    priority: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    #: The function that `flow` names, once it is `loaded`.
    function: DeclaredWorkflow | None = None

    @property
    def workflow(self) -> str:
        return Published(self.function.name) if self.function else str(self.flow)

    def loaded(self, settings: Settings) -> tuple[Settings, "RunArguments"]:
        """With the function that it names, if any, whose module joins the skills."""
        settings, function = load_function(self.flow, settings)
        return settings, replace(self, function=function)

    def check(self, catalog: Catalog, ledger: Ledger | None = None) -> "Checked":
        """Raises `InvalidWorkflow` or `InvalidInput`. Only an old version needs the ledger."""
        self.refuse_pipe()
        tenant = DEFAULT_TENANT if self.tenant is None else self.tenant
        source = deployments.resolve(self.workflow, catalog, ledger, tenant)
        Order(source, None, tenant, [], self.key, self.at, self.priority, labels=self.labels)
        inputs = self.inputs(
            lambda given: schemas_of(prepare(source, catalog, base=None, given=given))
        )
        program, _ = submission.check(source, inputs, catalog)
        if self.function:
            check_inputs(self.function, inputs)
        output.warn(program.bundle.warnings)
        return Checked(self, inputs, program)

    def inputs(self, declared: Callable[[Collection[str]], Schemas | None]) -> dict[str, Any]:
        """How a value is read depends on its type, which `declared` finds from the given names."""
        values = read_inputs_file(self.inputs_file) if self.inputs_file else {}
        texts = split_assignments(self.assignments)
        schemas = (declared([*values, *texts]) or {}) if values or texts else {}
        return unquoted(values, schemas) | read_assigned(texts, schemas)

    def read(self, client: OperatorClient) -> "Ready":
        """For an API, which does the checking. Only the types of the inputs are needed here."""
        from stretto.engine.client.remote.upload import is_deployed_name

        self.refuse_pipe()
        if function := self.function:
            inputs = self.inputs(lambda _: as_typed(function.definition["inputs"]))
            check_inputs(function, inputs)
            return Ready(self, inputs)
        if is_deployed_name(name := str(self.flow)):
            return Ready(self, self.inputs(lambda _: client.transport.workflow(name).inputs))
        bundle = Bundle.of(load_all(self.flow, None, Catalog(), partial=True))
        output.warn(bundle.warnings)
        return Ready(self, self.inputs(lambda _: schemas_of(bundle)))

    def refuse_pipe(self) -> None:
        if self.flow.is_fifo():
            raise BadUsage(f"{self.flow}: A pipe can be read only once. Save it to a file.")


@dataclass(frozen=True, slots=True)
class Ready:
    request: RunArguments
    inputs: Mapping[str, Any]

    def submit(self, client: Client) -> Run:
        request = self.request
        return client.submit(
            request.workflow,
            self.inputs,
            key=request.key,
            tenant=request.tenant,
            permissions=request.permissions,
            at=request.at,
            priority=request.priority,
            labels=request.labels,
        )


@dataclass(frozen=True, slots=True)
class Checked(Ready):
    program: Program


def schemas_of(bundle: Bundle) -> Schemas | None:
    flow = bundle.flows[bundle.main]
    schemas = deployments.input_schemas(flow)
    return as_typed(schemas) if schemas and flow.function else schemas


def pools_by_skill(program: Program, own: Catalog) -> dict[str, str]:
    """Those that a run may need. A function pins none, so it may need any of the project's."""
    possible = {name: one.pool for name, one in own.skills.items()} if program.has_function else {}
    return possible | {name: pin.pool for name, pin in program.pins.items()}


def combined(under: Catalog, over: Catalog) -> Catalog:
    skills, workflows = {**under.skills, **over.skills}, {**under.workflows, **over.workflows}
    return Catalog(skills, under.reducers | over.reducers, workflows)


def publish_missing(catalog: SharedCatalog, own: Catalog, *programs: Program) -> None:
    """What workers have published stands: theirs is the code that will run."""
    shared = catalog.read()
    needed = {name for program in programs for name in pools_by_skill(program, own)}
    new = {name: own.skills[name] for name in needed if name not in shared.skills}
    if new or own.reducers - shared.reducers:
        catalog.publish(Catalog(new, own.reducers))
