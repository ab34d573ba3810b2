"""What `run` and `submit` are asked to start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stretto.compose.catalog import Catalog
from stretto.compose.check import prepare
from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.inputs import read_input, read_inputs_file
from stretto.engine.client import submission
from stretto.engine.client.client import Client
from stretto.engine.client.run import Run
from stretto.engine.program import Program
from stretto.ops.cli.exits import BadUsage


@dataclass(frozen=True, slots=True)
class Request:
    """As it was typed."""

    flow: Path
    assignments: Sequence[str]
    inputs_file: Path | None
    key: str | None
    tenant: str | None
    permissions: Sequence[str]

    def check(self, catalog: Catalog) -> "Checked":
        """Raises `InvalidWorkflow` or `InvalidInput`. It needs no server."""
        if self.flow.is_fifo():
            raise BadUsage(f"{self.flow}: A pipe can be read only once. Save it to a file.")
        for what, name in (("key", self.key), ("tenant", self.tenant)):
            if name is not None:
                submission.check_name(what, name)
        inputs = read_inputs_file(self.inputs_file) if self.inputs_file else {}
        if texts := _split(self.assignments):
            # How a value is read depends on its declared type.
            bundle = prepare(self.flow, catalog, base=None, given=[*inputs, *texts])
            main = bundle.flows[bundle.main]
            inputs |= {name: read_input(main, name, text) for name, text in texts.items()}
        program, _ = submission.check(self.flow, inputs, catalog)
        return Checked(self, program, inputs)


@dataclass(frozen=True, slots=True)
class Checked:
    request: Request
    program: Program
    inputs: Mapping[str, Any]

    def submit(self, client: Client) -> Run:
        request = self.request
        return client.submit(
            request.flow,
            self.inputs,
            key=request.key,
            tenant=request.tenant,
            permissions=request.permissions,
        )


def combined(under: Catalog, over: Catalog) -> Catalog:
    return Catalog({**under.skills, **over.skills}, under.reducers | over.reducers)


def _split(assignments: Sequence[str]) -> dict[str, str]:
    texts, problems = {}, []
    for name, equals, text in (assignment.partition("=") for assignment in assignments):
        if not equals:
            fix = "Write `-i NAME=VALUE`, or `--inputs FILE` for a file of inputs."
            problems.append(Problem(f"`-i {name}` has no value.", fix))
        elif name in texts:
            fix = f"Give it once. A list is written as `-i {name}='[1, 2]'`."
            problems.append(Problem(f"The input {name!r} is given twice.", fix))
        texts[name] = text
    if problems:
        raise InvalidInput(problems)
    return texts
