"""Runs Flower in this process."""

import asyncio
import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from flower import urls
from flower.app import Flower

from stretto.engine.canvas.app import App
from stretto.engine.client.direct.keys import Keys
from stretto.engine.runtime.services import Services
from stretto.ops.api.access.admin_key import AdminKey
from stretto.ops.flower.login import GuardedFlower
from stretto.ops.flower.options import has_login
from stretto.ops.flower.sweeper import Sweeper
from stretto.ops.ports import require_free

#: Milliseconds between asking workers for events. A new worker's steps do not show until then.
_ASK_EVERY = 1000
_HEAR_WITHIN = 5


def serve(services: Services, options: Any, say: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM."""
    if not options.unix_socket:
        require_free(options.address, options.port, "--port")
    # Flower keeps its API shut without a login of its own, and does not know of the admin key.
    os.environ.setdefault("FLOWER_UNAUTHENTICATED_API", "true")
    # It would say that the broker has no host, which `App` keeps out of kombu's options.
    logging.getLogger("kombu.connection").setLevel(logging.ERROR)
    settings, ledger = services.settings, services.ledger
    # Flower sits out any outage, which at the start would hide a wrong URL.
    ledger.server.ping()
    key = _admin_key(services, options)
    ledger.stop_waiting()  # A sweep that sat out an outage would keep Flower from exiting.
    with closing(App(settings.redis_url(), settings.broker_url, ledger.stamp)) as app:
        asyncio.run(_serve(app, Sweeper(ledger, app), options, key, say))


def _admin_key(services: Services, options: Any) -> AdminKey | None:
    given = AdminKey.given(services.settings)
    # A key from `stretto keys` may be one tenant's, and Flower shows them all.
    if given and not Keys(services.ledger).has(given.secret):
        return given
    return None if has_login(options) else AdminKey.of_folder(services.settings)


async def _serve(
    app: App, sweeper: Sweeper, options: Any, key: AdminKey | None, say: Callable[[str], None]
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    flower = GuardedFlower(key, capp=app, options=options, **urls.settings)
    flower.events.timer.callback_time = _ASK_EVERY
    flower.events.start()
    sweeping = asyncio.create_task(sweeper.serve(flower.events.state))
    try:
        if options.enable_events:
            await _hear_workers(flower)
        flower.update_workers()
        flower.start_http_server()
        login = "" if has_login(options) else f" (sign in with any name, and {key})"
        say(f"Flower is ready at {_address(options)}{login}")
        await stop.wait()
    finally:
        sweeping.cancel()
        flower.events.stop()


async def _hear_workers(flower: Flower) -> None:
    """So that once Flower answers, it misses no step of the workers that were there before it."""
    with suppress(Exception):  # Flower's own thread reports a broker that is down.
        if await asyncio.to_thread(flower.capp.control.enable_events, reply=True):
            deadline = time.monotonic() + _HEAR_WITHIN
            while not flower.events.state.event_count and time.monotonic() < deadline:
                await asyncio.sleep(0.05)


def _address(options: Any) -> str:
    if options.unix_socket:
        return str(options.unix_socket)
    host = f"[{options.address}]" if ":" in options.address else options.address
    scheme = "https" if options.certfile else "http"
    return f"{scheme}://{host}:{options.port}/{(options.url_prefix or '').strip('/')}".rstrip("/")
