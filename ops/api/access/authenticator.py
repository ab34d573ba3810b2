"""Tells who a request is from."""

import hmac

from stretto.engine.client.keys import digest, parse_key
from stretto.engine.client.wire import AccessDenied
from stretto.engine.ledger.asynchronous import AsyncLedger
from stretto.ops.api.access.admin_key import AdminKey
from stretto.ops.api.access.caller import OPERATOR, Caller


class Unauthenticated(AccessDenied):
    """The key is missing, unknown or revoked."""


class Authenticator:
    def __init__(self, ledger: AsyncLedger, admin_key: AdminKey | None) -> None:
        self._ledger = ledger
        self._admin = digest(admin_key.secret) if admin_key else None

    async def identify(self, secret: str | None) -> Caller:
        """Nothing is cached, so a key stops working as it is revoked. Raises `Unauthenticated`."""
        if secret is None:
            raise Unauthenticated(
                "Send an API key, as `Authorization: Bearer KEY`, or set STRETTO_API_KEY. "
                "A server that was given no key keeps its own in `.stretto/api-key`."
            )
        return await self.recognize(digest(secret))

    async def recognize(self, hashed: str) -> Caller:
        """The holder of the key that has this digest. Raises `Unauthenticated`."""
        # A stored key comes first: a client's key that is left in the server's environment must
        # keep its own rights, and stay revoked.
        if stored := await self._ledger.api_key(hashed):
            if not (info := parse_key(stored)).revoked_at:
                return Caller.of(info)
        elif self._admin and hmac.compare_digest(hashed, self._admin):
            return OPERATOR
        raise Unauthenticated(
            "The API key is unknown or has been revoked. Make one with `stretto keys create`."
        )
