"""Browsers' sessions. A cookie holds a token that stands for a key, and never the key itself.

So does a link that signs in. Its token is a *ticket*, which works once, because links end up in
logs and in browsers' histories.
"""

import secrets

from stretto.engine.client.keys import digest
from stretto.engine.ledger.asynchronous import AsyncLedger
from stretto.engine.ledger.ledger import Ledger
from stretto.ops.api.access.authenticator import Authenticator, Unauthenticated
from stretto.ops.api.access.caller import Caller, Scope

#: Seconds.
LIFETIME = 12 * 3600
TICKET_LIFETIME = 15 * 60


def issue_ticket(ledger: Ledger, secret: str) -> str:
    ticket = secrets.token_urlsafe(32)
    ledger.access.put_ticket(digest(ticket), digest(secret), TICKET_LIFETIME)
    return ticket


class Sessions:
    """They are in Redis, so any server can take a request."""

    def __init__(self, ledger: AsyncLedger, authenticator: Authenticator) -> None:
        self._ledger = ledger
        self._authenticator = authenticator

    async def open(self, secret: str) -> str:
        """Return the token. Raises `AccessDenied`."""
        return await self._open(digest(secret))

    async def redeem(self, ticket: str) -> str:
        """As `open`, with a ticket in place of the key."""
        if hashed := await self._ledger.redeem_ticket(digest(ticket)):
            return await self._open(hashed)
        raise Unauthenticated("That link has been used, or has expired. Sign in with the key.")

    async def _open(self, hashed: str) -> str:
        token = secrets.token_urlsafe(32)
        (await self._authenticator.recognize(hashed)).require(Scope.READ)
        await self._ledger.open_session(digest(token), hashed, LIFETIME)
        return token

    async def identify(self, token: str) -> Caller:
        """The key is looked up each time, so revoking it ends its sessions."""
        if hashed := await self._ledger.session(digest(token)):
            return await self._authenticator.recognize(hashed)
        raise Unauthenticated("The session has ended. Sign in again.")

    async def close(self, token: str) -> None:
        await self._ledger.close_session(digest(token))
