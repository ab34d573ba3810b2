"""The skill `http`.

The reply's `headers` are in lower case. Its `body` is decoded JSON, text, or a `data:` URL if it is
binary. POST, PUT, PATCH and DELETE get an `Idempotency-Key`, the same for each attempt. No cookies
are kept.
"""

import asyncio
from importlib import import_module
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from stretto.compose.catalog import UNROUTED
from stretto.skills.builtin.needs import Filled, NotConfigured, settings_of
from stretto.skills.builtin.outside.access import placeholders_for, redacting, require_permissions
from stretto.skills.builtin.outside.placeholders import WRITTEN, Secrets, Values
from stretto.skills.context import Context
from stretto.skills.declare import skill

Method = Annotated[
    Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"],
    BeforeValidator(lambda method: method.upper() if isinstance(method, str) else method),
]
Status = Annotated[int, Field(ge=200, le=599)]


class Response(TypedDict):
    status: int
    headers: dict[str, str]
    body: Any


@skill(
    timeout="1m",
    side_effect="write",
    risk="high",
    tags=[UNROUTED, "http", "api", "webhook"],
    examples=[
        "call this REST API",
        "post the order to the billing service",
        "fetch the JSON at this URL",
        "send a webhook when it is done",
        "check the health endpoint",
    ],
)
async def http(
    url: Annotated[Filled, WRITTEN],
    ctx: Context,
    method: Method = "GET",
    values: Values = {},  # noqa: B006
    secrets: Secrets = [],  # noqa: B006
    headers: Annotated[dict[str, str | bool | int | float], WRITTEN] = {},  # noqa: B006
    query: Annotated[
        dict[str, Any] | str, WRITTEN, Field(description="A list repeats its name. Null omits it.")
    ] = {},  # noqa: B006
    body: Annotated[Any, WRITTEN] = None,
    content_type: Annotated[str | None, WRITTEN] = None,
    expect: Annotated[
        Status | list[Status] | None, Field(description="The good statuses. By default, 2xx.")
    ] = None,
    encoding: Annotated[
        str | None, Field(description="The reply's charset, if it names none or a wrong one.")
    ] = None,
) -> Response:
    """Use when an HTTP API must be called. Write `{name}` for data, and pass that in `values`."""
    settings = settings_of(ctx)
    if not settings.http.hosts:
        raise NotConfigured(
            "http is off on this worker. List the hosts that it may reach in the setting "
            "`http.hosts`."
        )
    require_permissions(ctx, settings.http.requires, "http.requires")
    await asyncio.to_thread(import_module, "httpx")  # Too slow for the loop that all calls share.
    from stretto.skills.builtin.outside.web import replies
    from stretto.skills.builtin.outside.web.exchange import exchange
    from stretto.skills.builtin.outside.web.request import build_request

    expected = [expect] if isinstance(expect, int) else expect or range(200, 300)
    replies.check_encoding(encoding)
    if content_type:
        headers = {**headers, "Content-Type": content_type}
    with redacting(settings) as redactor:
        placeholders = placeholders_for(settings, values, secrets)
        request = build_request(method, url, headers, query, body, placeholders, ctx.key)
        response, content = await exchange(request, settings.http, expected, redactor)
        if response.status_code not in expected:
            raise replies.unexpected(f"{method} {url}", response, content, ctx.attempt, redactor)
        return Response(
            status=response.status_code,
            headers=redactor.hide_all(dict(response.headers)),
            body=await asyncio.to_thread(replies.decode, response, content, encoding, redactor),
        )
