"""Posts runs' changes to an address in the settings, signed as Standard Webhooks describes."""

import base64
import hmac
import json
import logging
import os
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from http.client import HTTPException
from urllib.error import HTTPError

from stretto.engine.errors import InvalidSettings, Unreachable
from stretto.engine.ledger.changes import Change, Subscription
from stretto.engine.ledger.connection import Ledger
from stretto.engine.settings import Webhook

log = logging.getLogger(__name__)

#: In seconds, like the next two.
TICK = 0.25
TIMEOUT = 5
GIVE_UP_AFTER = 3 * 86400
_AT_ONCE = 16


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Only the operator says where changes go."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Poster:
    def __init__(self, ledger: Ledger, name: str, hook: Webhook) -> None:
        self._name = name
        self._hook = hook
        self._secret = _secret(name, hook)
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._changes = Subscription(ledger, f"stretto.webhook.{name}")
        with suppress(Unreachable):
            self._changes.open()  # Before this worker can end a run.

    def tick(self) -> float:
        taken = self._changes.take(_AT_ONCE, lease=6 * TIMEOUT)
        wanted = [change for change in taken if self._wants(change)]
        with ThreadPoolExecutor(2 * _AT_ONCE, "webhook") as pool:
            faults = list(pool.map(self._post, wanted))
        failed = [(change, fault) for change, fault in zip(wanted, faults, strict=True) if fault]
        again = {change.id for change, fault in failed if self._try_again(change, fault)}
        self._changes.done([change for change in taken if change.id not in again])
        return 0.01 if taken else TICK  # Never none, so that a fork gets its turn.

    def close(self) -> None:
        pass

    def _wants(self, change: Change) -> bool:
        status, tenant = change.fields["status"], change.fields["tenant"]
        return status in self._hook.statuses and self._hook.tenant in (None, tenant)

    def _post(self, change: Change) -> str | None:
        """What went wrong, in words that leave out the address, which may hold a secret."""
        happened = datetime.fromtimestamp(change.time, UTC).isoformat()
        kind = f"run.{change.fields['status']}"
        body = json.dumps({"type": kind, "timestamp": happened, "data": change.fields}).encode()
        sent = str(int(time.time()))
        digest = hmac.digest(self._secret, f"{change.id}.{sent}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "user-agent": "stretto",
            "webhook-id": change.id,
            "webhook-timestamp": sent,
            "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
        }
        try:
            self._opener.open(
                urllib.request.Request(self._hook.url, body, headers), None, TIMEOUT
            ).close()
        except HTTPError as error:
            error.close()
            return f"status {error.code}"
        except (OSError, HTTPException, ValueError) as error:
            return type(getattr(error, "reason", error)).__name__
        return None

    def _try_again(self, change: Change, fault: str) -> bool:
        age, run = time.time() - change.time, change.fields["run"]
        if age >= GIVE_UP_AFTER:
            log.error(
                "webhook.dropped: %s never took a change of run %s: %s", self._name, run, fault
            )
            return False
        log.warning("webhook.failed: %s, for run %s: %s", self._name, run, fault)
        self._changes.defer([change], max(1, age))  # Waiting its own age doubles the delay.
        return True


def _secret(name: str, hook: Webhook) -> bytes:
    text = os.environ.get(hook.secret_env, "")
    with suppress(ValueError):
        encoded = text.startswith("whsec_")
        if secret := base64.b64decode(text[6:], validate=True) if encoded else text.encode():
            return secret
    raise InvalidSettings(
        f"The webhook '{name}' needs its signing secret in the variable {hook.secret_env}: "
        "any text, or whsec_ and then base64."
    )
