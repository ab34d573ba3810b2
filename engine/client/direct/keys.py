"""API keys. Redis has each one's rights under its hash, and never the key itself."""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime

from stretto.engine.client.keys import (
    PREFIX,
    KeyInfo,
    KeyTerms,
    NewKey,
    Scope,
    digest,
    dump_key,
    parse_key,
)
from stretto.engine.client.order import DEFAULT_TENANT
from stretto.engine.errors import KeyNotFound
from stretto.engine.ledger.ledger import Ledger
from stretto.engine.settings import Quota


class Keys:
    """Implements `KeyTransport`."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def issue(self, terms: KeyTerms) -> NewKey:
        return NewKey(*self.create(**dict(terms)))

    def create(
        self,
        scopes: Iterable[Scope],
        *,
        name: str = "",
        tenant: str | None = None,
        permissions: Iterable[str] = (),
        quota: Quota | None = None,
    ) -> tuple[str, KeyInfo]:
        """The key, which cannot be had again, and what is stored of it."""
        chosen = set(scopes)
        info = KeyInfo(
            id=secrets.token_hex(6),
            name=name,
            tenant=tenant or (None if Scope.ADMIN in chosen else DEFAULT_TENANT),
            scopes=[scope for scope in Scope if scope in chosen],
            permissions=sorted(set(permissions)),
            quota=quota,
            created_at=datetime.now(UTC),
        )
        secret = f"{PREFIX}{info.id}_{secrets.token_hex(32)}"
        self._store(digest(secret), info)
        return secret, info

    def all(self, tenant: str | None = None) -> list[KeyInfo]:
        """Oldest first."""
        return sorted(self._read(tenant).values(), key=lambda info: info.created_at)

    def has(self, secret: str) -> bool:
        """Whether this key was made here, even if it has been revoked since."""
        return digest(secret) in self._read()

    def revoke(self, reference: str, tenant: str | None = None) -> KeyInfo:
        """By its ID, by the key itself, or by a name that only one working key has."""
        stored, hashed = self._read(tenant), digest(reference)
        found = [one for one in stored if one == hashed or stored[one].id == reference]
        named = [one for one in stored if reference and stored[one].name == reference]
        found = found or [one for one in named if not stored[one].revoked_at] or named[:1]
        if len(found) != 1:
            cause = f"{len(found)} keys have that name" if found else "No key has that ID or name"
            raise KeyNotFound(f"{cause}. `stretto keys list` shows their IDs.")
        info = stored[found[0]]
        info = info.model_copy(update={"revoked_at": info.revoked_at or datetime.now(UTC)})
        self._store(found[0], info)
        return info

    def _read(self, tenant: str | None = None) -> dict[str, KeyInfo]:
        stored = self._ledger.access.api_keys()
        keys = {hashed: parse_key(text) for hashed, text in stored.items()}
        return {hashed: info for hashed, info in keys.items() if tenant in (None, info.tenant)}

    def _store(self, hashed: str, info: KeyInfo) -> None:
        self._ledger.access.put_api_key(hashed, dump_key(info))
