"""`web_search`: asks the SearXNG instance of the settings, and nothing else.

The setting `searxng_url` names a SearXNG instance, which must have `json` among its
`search.formats`. It fetches no result's page.
"""

import asyncio
import json
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from stretto.skills import web
from stretto.skills.builtin.needs import Filled, NotConfigured, TopK, settings_of
from stretto.skills.context import Context
from stretto.skills.declare import skill
from stretto.skills.errors import BadInput, CallFailed

if TYPE_CHECKING:
    import httpx

_MAX_BYTES = 5 << 20


class WebResult(TypedDict):
    title: str
    url: str
    snippet: str


@skill(
    timeout="30s",
    retries=2,
    side_effect="network",
    risk="low",
    tags=["web", "search", "news"],
    examples=[
        "search the web for reviews of this laptop",
        "what is the latest news about the election?",
        "look up today's weather in Lisbon online",
        "google who won the match last night",
        "find websites about sourdough baking",
        "current price of gold on the internet",
    ],
)
async def web_search(
    query: Annotated[Filled, Field(max_length=2000)],
    ctx: Context,
    top_k: TopK = 5,
    language: Annotated[str, Field(max_length=20, description="A code, such as de.")] = "",
    time_range: Literal["day", "week", "month", "year"] | None = None,
) -> list[WebResult]:
    """Use when news, current facts or pages must be searched for on the web."""
    url = settings_of(ctx).searxng_url
    if not url:
        raise NotConfigured(
            "web_search needs a SearXNG instance, and none is set. Set `searxng_url` in "
            "stretto.toml, or STRETTO_SEARXNG_URL."
        )
    asked = {"q": query, "format": "json", "language": language, "time_range": time_range}
    page = await _fetch(url, {name: value for name, value in asked.items() if value})
    return _hits(page)[:top_k]


async def _fetch(address: str, asked: dict[str, str]) -> bytes:
    trust = await asyncio.to_thread(web.trust)
    import httpx

    given = httpx.URL(address.rstrip("/").removesuffix("/search") + "/search")
    # Apart from the URL, which httpx logs.
    auth = (given.username, given.password) if given.userinfo else None
    url, page = given.copy_with(username=None, password=None), bytearray()
    try:
        async with (
            httpx.AsyncClient(auth=auth, verify=trust, timeout=None) as client,
            client.stream("GET", url, params=asked) as response,
        ):
            _check(response, url)
            async for piece in response.aiter_bytes():
                page += piece
                if len(page) > _MAX_BYTES:
                    raise NotConfigured(f"{url} sent over 5 MiB. Check `searxng_url`.")
    except httpx.RequestError as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise CallFailed(f"Cannot reach SearXNG at {url}: {cause}. Check `searxng_url`.") from None
    return bytes(page)


def _check(response: "httpx.Response", url: "httpx.URL") -> None:
    said = f"SearXNG at {url} answered {response.status_code} {response.reason_phrase}."
    if response.is_server_error or response.status_code == 429:
        raise CallFailed(said)
    if response.status_code == 400:
        raise BadInput(f"{said} Check the query and its language.")
    if response.status_code == 403:
        raise NotConfigured(f"{said} Add json to `search.formats` in its settings.yml.")
    if not response.is_success:
        raise NotConfigured(f"{said} Check `searxng_url`. Redirects are not followed.")


def _hits(page: bytes) -> list[WebResult]:
    try:
        reply: dict[str, Any] = json.loads(page)
        hits = [
            WebResult(
                title=one.get("title") or "", url=one["url"], snippet=one.get("content") or ""
            )
            for one in reply["results"]
            if one.get("url")
        ]
        silent = [": ".join(engine) for engine in reply.get("unresponsive_engines", ())]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NotConfigured("The reply is not SearXNG's JSON. Check `searxng_url`.") from None
    if silent and not hits:
        raise CallFailed(f"SearXNG found nothing, and engines failed ({', '.join(silent)}).")
    return hits
