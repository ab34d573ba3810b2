"""API keys, made and revoked through the API."""

import re

from stretto.engine.client.keys import PREFIX, KeyInfo, KeyTerms, NewKey
from stretto.engine.client.remote.connection import ApiConnection, segment, view

_KEY = re.compile(rf"{PREFIX}(?P<id>[0-9a-f]+)_[0-9a-f]{{64}}")


class RemoteKeys:
    """Implements `KeyTransport`."""

    def __init__(self, api: ApiConnection) -> None:
        self._api = api

    def issue(self, terms: KeyTerms) -> NewKey:
        return view(NewKey, self._api.change("POST", "/v1/keys", terms.model_dump(mode="json")))

    def all(self, tenant: str | None) -> list[KeyInfo]:
        return [view(KeyInfo, one) for one in self._api.items("/v1/keys", tenant=tenant)]

    def revoke(self, reference: str, tenant: str | None) -> KeyInfo:
        if key := _KEY.fullmatch(reference):  # A URL ends up in logs.
            reference = key["id"]
        path = f"/v1/keys/{segment(reference)}"
        return view(KeyInfo, self._api.change("DELETE", path, repeatable=True, tenant=tenant))
