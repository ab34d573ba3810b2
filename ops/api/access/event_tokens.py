"""Tokens with which a browser follows one run's events.

`EventSource` sends no headers of a page's choosing, so the token goes in the URL. That is why it
allows so little, and for so short a time.
"""

import re
import secrets
import time

from stretto.engine.client.keys import digest
from stretto.engine.ledger.access import EventGrant
from stretto.engine.ledger.asynchronous import AsyncLedger
from stretto.ops.api.access.authenticator import Authenticator, Unauthenticated
from stretto.ops.api.access.caller import Caller, Scope

#: By this a token is recognised wherever in a URL it was put.
_PREFIX = "stretto_events_"


def holds_token(query: bytes) -> bool:
    return _PREFIX.encode() in query


def redacted(text: str) -> str:
    return re.sub(rf"{_PREFIX}\w+", f"{_PREFIX}...", text)


class EventTokens:
    """They are in Redis, so any server can take a request."""

    def __init__(self, ledger: AsyncLedger, authenticator: Authenticator) -> None:
        self._ledger = ledger
        self._authenticator = authenticator

    async def mint(self, secret: str, run: str, seconds: float) -> tuple[str, float]:
        """The token and its expiry, for a key that `RunService.find` has admitted to the run."""
        token = _PREFIX + secrets.token_hex(32)
        grant = EventGrant(digest(secret), run, time.time() + seconds)
        await self._ledger.put_event_grant(digest(token), grant, seconds)
        return token, grant.expires_at

    async def identify(self, token: str, run: str) -> Caller:
        """The key is looked up each time, so revoking it ends its tokens."""
        hashed = digest(token)
        grant = await self._ledger.event_grant(hashed)
        if not grant or grant.run != run:
            raise Unauthenticated("The token has expired, or is not for this run. Get a new one.")
        minter = await self._authenticator.recognize(grant.api_key)
        # Under an ID of its own, so that a visitor cannot use up the requests of the key.
        return Caller(
            hashed,
            frozenset({Scope.READ}),
            minter.tenant,
            expires_at=grant.expires_at,
            is_visitor=True,
        )
