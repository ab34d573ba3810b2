"""The bodies of requests, and of the replies that are not views."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.loader import Package
from stretto.engine.client.views import Status
from stretto.engine.client.wire import MAX_TOKEN_LIFETIME, TOKEN_LIFETIME
from stretto.engine.ledger.records import MAX_PRIORITY
from stretto.engine.settings import Range
from stretto.ops.api.service.nesting import shallow
from stretto.skills.values import with_tags

T = TypeVar("T")

_MOST_FILES = 1000


def _either(fix: str, *types: type) -> BeforeValidator:
    """For a union, of which pydantic would report each member under its Python name."""

    def check(value: object) -> object:
        if type(value) not in types:
            raise ValueError(fix)
        return value

    return BeforeValidator(check)


Value = Annotated[Any, AfterValidator(shallow)]
Text = Annotated[str, Field(max_length=4096)]
Definition = dict[str, Any]
_Source = Annotated[
    Text | Definition,
    _either("Give a deployed workflow's name, or a definition as an object", str, dict),
]
_Start = Annotated[float | Text, _either("Give seconds, a duration or a time", int, float, str)]
_Slots = Annotated[int | Range, _either('Give a number, or {"min": 2, "max": 8}', int, dict)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class _Typed(Body):
    types: list[list[str | int]] = []
    """For values that JSON has no type for: each a type, and the keys and indexes that lead to it.

    `["decimal", "order", "total"]` says that the text at `order.total` is a decimal. The other
    types are `fraction`, `datetime`, `date`, `time`, `timedelta`, `uuid` and `bytes`, in base64.
    """

    def tagged(self, value: T) -> T:
        try:
            typed: T = with_tags(value, self.types)
        except ValueError as error:
            raise InvalidInput(
                [Problem(f"A value does not fit: {error}.", where="types")]
            ) from None
        return typed


class _Packed(Body):
    files: dict[Text, Definition] = Field({}, max_length=_MOST_FILES)
    """The definitions that it calls and that are not deployed, each under a label."""
    links: dict[Text, dict[Text, Text]] = {}
    """By the caller's label, which is empty for `workflow`: the label that each name stands for."""
    tenant: Text | None = None
    """By default, the API key's."""
    permissions: list[Text] = Field([], max_length=1000)
    """Some of the API key's. None by default."""

    def package(self, workflow: Definition) -> Package:
        return Package(workflow, self.files, self.links)


class Submission(_Packed, _Typed):
    workflow: _Source
    """A deployed `name` or `name@version`, a workflow function's name, or a definition."""
    inputs: dict[str, Value] | None = None
    """The workflow's inputs, by name."""
    key: Text | None = None
    """In place of the header `Idempotency-Key`."""
    at: _Start | None = None
    """A later start: seconds, a duration such as `10m`, or an ISO time with its zone."""
    priority: int = Field(0, ge=0, le=MAX_PRIORITY)
    """Higher goes first."""
    labels: dict[Text, Value] = {}
    """Texts or numbers, by which the run can be found. Its children inherit them."""


class DeployBody(_Packed):
    """It is private to its `tenant`. Its scheduled runs have that, and its `permissions`."""

    workflow: Definition
    """What a workflow file would hold."""


class AnswerBody(_Typed):
    question: Text | None = None
    """Its `id` or `step`. Needed if several are open, or if it is yet to be asked."""
    value: Value = None
    """The answer."""
    text: str | None = None
    """In place of `value`: what a person typed, to be read as the type that the question takes."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if ("value" in self.model_fields_set) == (self.text is not None):
            raise ValueError("Give either `value` or `text`")
        return self


class SignalEnvelope(_Typed):
    value: Value = None
    key: Text | None = None
    """In place of the header `Idempotency-Key`."""

    @classmethod
    def of(cls, body: object) -> Self:
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None


class ForkBody(_Typed):
    at: Text
    """The `id` or path of the step to go on after."""
    state: dict[str, Value] | None = None
    """State keys to set."""
    checkpoint: Text | None = None
    """Go on inside a graph step, from this checkpoint."""


class TokenRequest(Body):
    lifetime: float = Field(default=TOKEN_LIFETIME, ge=1, le=MAX_TOKEN_LIFETIME)
    """In seconds."""


class Resize(Body):
    slots: _Slots
    """For each worker: a number, or a range to autoscale in."""


class Drain(Body):
    worker: Text | None = None
    """By default, all of the pool's."""


class Deleted(BaseModel):
    id: str
    deleted: bool = Field(description="False if another request has just erased it.")
    forks: list[str] = Field(description="The IDs of its forks, which keep copies of its data.")


class Cancelled(BaseModel):
    id: str
    status: Status
    cancelled: bool = Field(description="False if the run had already ended.")


class Answered(BaseModel):
    id: str
    status: Status
    counted: bool = Field(
        description="False if the question has closed, or has had its answer, or this one from "
        "this person."
    )


class Signalled(BaseModel):
    id: str
    status: Status
    kept: bool = Field(description="False if the run had ended, or had seen the signal's key.")


class InputSchemas(BaseModel):
    inputs: Mapping[str, Any] | None = Field(description="By name. Null if it takes any.")


class Removed(BaseModel):
    removed: bool = Field(description="False if it was not there.")


class AffectedWorkers(BaseModel):
    workers: list[str] = Field(description="The names of those that carried it out.")


class Health(BaseModel):
    status: str = Field(examples=["ok"])
