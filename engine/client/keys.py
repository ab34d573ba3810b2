"""API keys, as clients and servers both know them."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Protocol, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from stretto.compose.errors import InvalidInput, Problem
from stretto.engine.client.order import NAME_RULE, is_name
from stretto.engine.ledger.records import NewerFormat, dump, parse
from stretto.engine.settings import Quota
from stretto.skills.values import explain

#: The version of what is stored of a key. It must grow with any field that takes a right away.
FORMAT = 1
#: A key is this, its ID, `_`, and its secret part.
PREFIX = "stretto_"


class Scope(StrEnum):
    READ = "read"
    SUBMIT = "submit"
    SUBMIT_DEFINITIONS = "submit-definitions"
    ANSWER = "answer"
    ADMIN = "admin"


USUAL_SCOPES = (Scope.READ, Scope.SUBMIT, Scope.ANSWER)


def _printable(text: str) -> str:
    if text and not is_name(text):
        raise ValueError(NAME_RULE)
    return text


def _not_blank(text: str) -> str:
    if not text:
        raise ValueError(NAME_RULE)
    return text


#: Trimmed, as in the console's forms. With a stray space, a tenant would be another tenant.
_Text = Annotated[str, AfterValidator(_printable), AfterValidator(lambda text: text.strip())]
_Name = Annotated[_Text, Field(min_length=1), AfterValidator(_not_blank)]


class KeyTerms(BaseModel):
    """What a new key is to allow."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    name: _Text = ""
    """What it is for. It answers questions under this name."""
    scopes: list[Scope] = Field(list(USUAL_SCOPES), min_length=1)
    tenant: _Name | None = None
    """By default that of the key which asks. If that has none, `default` or, for an admin, all."""
    permissions: list[_Name] = Field([], max_length=1000)
    """Those that it may give a run."""
    quota: Quota | None = None
    """What its runs may spend in each period."""

    @field_validator("quota")
    @classmethod
    def _is_a_limit(cls, quota: Quota | None) -> Quota | None:
        if quota and quota.usd is None and quota.tokens is None:
            raise ValueError("A quota needs `usd` or `tokens`.")
        return quota

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """Raises `InvalidInput`."""
        try:
            return cls(**fields)
        except ValidationError as error:
            cause = f"Cannot make that key: {explain(error).rstrip('.')}."
            raise InvalidInput([Problem(cause)]) from None


class KeyInfo(BaseModel, frozen=True):
    #: Not secret. The key begins with `stretto_` and this.
    id: str
    name: str
    tenant: str | None
    scopes: list[Scope]
    permissions: list[str]
    quota: Quota | None
    created_at: datetime
    #: A revoked key is kept, to be listed, and to stay refused if a server is given it as its own.
    revoked_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class NewKey:
    #: Only its hash is stored, so it cannot be had again.
    key: str = field(repr=False)
    info: KeyInfo


class KeyTransport(Protocol):
    """`Client` describes the methods. With a tenant, another's key is not there."""

    def issue(self, terms: KeyTerms) -> NewKey: ...

    def all(self, tenant: str | None) -> list[KeyInfo]: ...

    def revoke(self, reference: str, tenant: str | None) -> KeyInfo: ...


def parse_key(stored: str) -> KeyInfo:
    fields = parse(stored)
    if fields["format"] > FORMAT:
        raise NewerFormat("An API key was made by a newer Stretto. Upgrade this one.")
    return KeyInfo.model_validate(fields)


def dump_key(info: KeyInfo) -> str:
    return dump({"format": FORMAT, **info.model_dump(mode="json")})


def digest(secret: str) -> str:
    """A key is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
