"""A caller's rights."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from stretto.engine.client.keys import KeyInfo
from stretto.engine.client.keys import Scope as Scope
from stretto.engine.client.order import DEFAULT_TENANT
from stretto.engine.client.wire import AccessDenied
from stretto.engine.ledger.records import Allowance

_IMPLIED = {Scope.ADMIN: set(Scope), Scope.SUBMIT_DEFINITIONS: {Scope.SUBMIT}}


@dataclass(frozen=True, slots=True)
class Caller:
    #: What its requests are counted under.
    id: str
    scopes: frozenset[Scope]
    #: None for an administrator of all tenants.
    tenant: str | None = None
    permissions: frozenset[str] = frozenset()
    allowance: Allowance | None = None
    #: What people know its key by.
    name: str = ""
    #: When its rights end, in epoch seconds.
    expires_at: float = math.inf
    #: Whether it is a page with an event token, whose user is not one of the tenant's staff.
    is_visitor: bool = False

    @classmethod
    def of(cls, key: KeyInfo) -> "Caller":
        quota = key.quota
        allowance = (
            Allowance(key=key.id, tokens=quota.tokens, usd=quota.usd, per=quota.per)
            if quota
            else None
        )
        scopes, permissions = frozenset(key.scopes), frozenset(key.permissions)
        return cls(key.id, scopes, key.tenant, permissions, allowance, key.name)

    @property
    def is_operator(self) -> bool:
        """Whether it may change what all tenants share."""
        return self.may(Scope.ADMIN) and not self.tenant

    def may(self, scope: Scope) -> bool:
        return any(scope == own or scope in _IMPLIED.get(own, ()) for own in self.scopes)

    def require(self, scope: Scope) -> None:
        if not self.may(scope):
            raise AccessDenied(f"This needs an API key with the scope '{scope}'.")

    def require_operator(self) -> None:
        if not self.is_operator:
            raise AccessDenied("All tenants share this, so it needs an admin key with no tenant.")

    def visible(self, tenant: str | None = None) -> str | None:
        """The tenant whose runs it sees when it asks for this one. None stands for all."""
        if self.tenant and tenant not in (None, self.tenant):
            raise AccessDenied(f"This API key is for the tenant '{self.tenant}' alone.")
        return self.tenant or tenant

    def acting_as(self, tenant: str | None) -> str:
        found = self.visible(tenant)
        return DEFAULT_TENANT if found is None else found

    def grant(self, permissions: Iterable[str]) -> list[str]:
        """The permissions, if it may give them to a run."""
        wanted = set(permissions)
        if not self.may(Scope.ADMIN) and (lacking := wanted - self.permissions):
            raise AccessDenied(f"This API key does not hold the permission {min(lacking)!r:.80}.")
        return sorted(wanted)


#: Whoever has the server's own key.
OPERATOR = Caller("operator", frozenset({Scope.ADMIN}))
