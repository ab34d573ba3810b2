"""API keys. An admin looks after those of its tenant or, if it has none, all."""

import logging

from stretto.engine.client.direct.transport import Direct
from stretto.engine.client.keys import KeyInfo, KeyTerms, NewKey
from stretto.engine.client.wire import AccessDenied
from stretto.ops.api.access.caller import Caller, Scope

log = logging.getLogger(__name__)


class KeyService:
    """Its methods block."""

    def __init__(self, engine: Direct, caller: Caller) -> None:
        self._keys = engine.keys
        self._caller = caller

    def all(self, tenant: str | None = None) -> list[KeyInfo]:
        return self._keys.all(self._admit(tenant))

    def issue(self, terms: KeyTerms) -> NewKey:
        tenant = self._admit(terms.tenant)
        if self._caller.allowance:
            raise AccessDenied("A key with a quota cannot make keys, which would spend beside it.")
        new = self._keys.issue(terms.model_copy(update={"tenant": tenant}))
        log.warning("key.created: %s, by %s", new.info.id, self._caller.id)
        return new

    def revoke(self, reference: str, tenant: str | None = None) -> KeyInfo:
        info = self._keys.revoke(reference, self._admit(tenant))
        log.warning("key.revoked: %s, by %s", info.id, self._caller.id)
        return info

    def _admit(self, tenant: str | None) -> str | None:
        self._caller.require(Scope.ADMIN)
        return self._caller.visible(tenant)
