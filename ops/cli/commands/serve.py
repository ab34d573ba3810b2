"""`stretto serve`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from stretto.ops.cli import options, output
from stretto.ops.cli.exits import BadUsage
from stretto.ops.cli.service import connect, settings_from, with_redis

if TYPE_CHECKING:
    from stretto.engine.settings import Settings
    from stretto.ops.api.access.admin_key import AdminKey


def serve(
    host: Annotated[
        str,
        Option(
            "--host",
            metavar="HOST",
            envvar="STRETTO_SERVE_HOST",
            help="The address to listen on. Any but loopback needs an API key.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int,
        Option(
            "--port",
            metavar="PORT",
            envvar="STRETTO_SERVE_PORT",
            min=0,
            max=65535,
            help="0 picks a free one.",
        ),
    ] = 8000,
    rate_limit: Annotated[
        str,
        Option(metavar="RATE", envvar="STRETTO_SERVE_RATE_LIMIT", help="Requests for each key."),
    ] = "20000/m",
    max_open: Annotated[
        int,
        Option(
            metavar="N",
            envvar="STRETTO_SERVE_MAX_OPEN",
            min=1,
            help="Requests that each key may have open, streams included.",
        ),
    ] = 10_000,
    access_log: Annotated[
        bool, Option("--access-log", envvar="STRETTO_SERVE_ACCESS_LOG", help="Log each request.")
    ] = False,
    flower_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            envvar="STRETTO_SERVE_FLOWER_URL",
            help="Where browsers find Flower, for the console's links to tasks.",
        ),
    ] = None,
    url: options.Url = None,
) -> None:
    """Serve the HTTP API and the web console.

    The admin key is STRETTO_API_KEY, or else is made in .stretto/. `stretto keys` makes others.
    """
    from stretto.ops.api import server
    from stretto.ops.api.access.admin_key import AdminKey
    from stretto.ops.api.backend import Policy
    from stretto.ops.console.app import add_console

    settings = settings_from(url)
    given = AdminKey.given(settings)
    if flower_url and not flower_url.startswith(("http://", "https://")):
        raise BadUsage("--flower-url must begin with http:// or https://.")
    requests, per = _read_rate(rate_limit)
    address = server.Address(host, port)
    with with_redis(settings, create=True) as settings:
        key = given or _unset_key(settings, host, loopback=address.loopback)
        with address.listen() as listener:
            policy = Policy(key, requests, per, max_open)
            console = partial(add_console, flower_url=flower_url)
            server.serve(settings, listener, policy, console, access_log=access_log)


def _unset_key(settings: "Settings", host: str, *, loopback: bool) -> "AdminKey | None":
    """The folder's key. A server that has keys in Redis can do without, as in a container."""
    from stretto.engine.errors import InvalidSettings
    from stretto.ops.api.access.admin_key import AdminKey

    if not loopback:
        if _has_keys(settings):
            return None
        raise BadUsage(
            f"There is no API key, and {host} is not loopback. "
            "Set STRETTO_API_KEY, or make one with `stretto keys create`."
        )
    try:
        key = AdminKey.of_folder(settings)
    except InvalidSettings:
        if _has_keys(settings):
            return None
        raise
    output.say(f"The API takes {key}, which commands in this folder send by themselves.")
    return key


def _read_rate(text: str) -> tuple[int, float]:
    from contextlib import suppress

    from stretto.skills.options import Rate

    with suppress(ValueError):
        if (rate := Rate.model_validate(text)).calls:
            return rate.calls, rate.per
    raise BadUsage(f"'{text}' is not a rate. Write --rate-limit as 100/s or 5000/10m.")


def _has_keys(settings: "Settings") -> bool:
    from stretto.engine.client.direct.keys import Keys

    with connect(settings) as service:
        return any(not key.revoked_at for key in Keys(service.services.ledger).all())
