"""Sends a request and follows its redirects, to allowed hosts only.

It uses httpx's transport and not its client, which would log URLs, keep cookies, and take
proxies from the environment.
"""

import asyncio
import logging
import ssl
import zlib
from collections.abc import Collection
from contextlib import aclosing
from contextvars import ContextVar
from pathlib import Path

import httpx

from stretto.skills import web
from stretto.skills.builtin.needs import NotConfigured
from stretto.skills.builtin.outside.access import variable
from stretto.skills.builtin.outside.web.urls import host_of, is_allowed, may_share_credentials
from stretto.skills.errors import CallFailed, Refused
from stretto.skills.redaction import Redactor
from stretto.skills.settings import HttpSettings

MAX_REDIRECTS = 10
#: The rest of an exchange is bounded by the step's timeout.
_EXTENSIONS = {"timeout": {"connect": 30}}
#: All that goes on to another host. Any other header may be a credential.
_HARMLESS = ("accept", "accept-encoding", "accept-language", "content-type", "user-agent")
_DAMAGED = "The reply says that it is compressed, and cannot be unpacked."

# At the level DEBUG, httpcore logs a reply's headers before they can be redacted.
_private = ContextVar("private", default=False)
for _name in ("connection", "http11", "proxy"):
    logging.getLogger(f"httpcore.{_name}").addFilter(lambda _: not _private.get())


async def exchange(
    request: httpx.Request, settings: HttpSettings, expected: Collection[int], redactor: Redactor
) -> tuple[httpx.Response, bytes]:
    """The last response, and its body."""
    _check_host(request.url, settings, "The request goes to")
    trust = await asyncio.to_thread(_trust, settings.ca_file)
    proxy = variable(settings.proxy_env, "http.proxy_env").strip() if settings.proxy_env else None
    request.read()
    restore = _private.set(True)
    try:
        async with httpx.AsyncHTTPTransport(verify=trust, proxy=proxy) as transport:
            for _ in range(MAX_REDIRECTS + 1):
                request.extensions = _EXTENSIONS
                async with aclosing(await transport.handle_async_request(request)) as response:
                    if not response.has_redirect_location or response.status_code in expected:
                        return response, await _read(response, settings)
                request = _redirected(request, response, redactor)
                _check_host(request.url, settings, "The request was redirected to")
    except httpx.TransportError as error:
        name = type(error).__name__
        cause = str(error).rstrip(".") or name
        raise CallFailed(f"No reply from {host_of(request.url)}: {cause}.", type=name) from None
    finally:
        _private.reset(restore)
    raise Refused(f"The request was redirected more than {MAX_REDIRECTS} times.", "skill_error")


def _trust(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return web.trust(ca_file)
    except OSError as error:
        raise NotConfigured(f"Cannot use {ca_file}, the setting `http.ca_file`: {error}") from None


def _check_host(url: httpx.URL, settings: HttpSettings, lead: str) -> None:
    if not is_allowed(url, settings.hosts):
        raise Refused(
            f"{lead} {url.scheme}://{host_of(url)}, which is not allowed. To allow it, add "
            f'"{host_of(url)}" to the setting `http.hosts`.'
        )


def _redirected(
    request: httpx.Request, response: httpx.Response, redactor: Redactor
) -> httpx.Request:
    try:
        url = request.url.join(response.headers["location"]).copy_with(username=None, password=None)
    except (httpx.InvalidURL, ValueError):
        raise Refused("The request was redirected to an invalid URL.", "skill_error") from None
    method, content, dropped = request.method, request.content, {"host", "content-length"}
    status = response.status_code
    if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
        method, content = "GET", b""
        dropped |= {"content-type", "idempotency-key"}
    if not may_share_credentials(request.url, url):
        dropped |= set(request.headers) - set(_HARMLESS)
        if redactor.hide(text := content.decode()) != text:
            raise Refused(
                f"The request was redirected to {host_of(url)}, and its body holds a secret. "
                "If that host may have it, send the request there."
            )
    kept = [pair for pair in request.headers.raw if pair[0].decode().lower() not in dropped]
    return httpx.Request(method, url, headers=kept, content=content)


async def _read(response: httpx.Response, settings: HttpSettings) -> bytes:
    most, body = settings.max_response, bytearray()
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
    # Not httpx's decoder, which inflates a piece to any size. It tells gzip from zlib itself.
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    async with aclosing(response.aiter_raw()) as pieces:  # type: ignore[type-var]
        async for piece in pieces:
            try:
                body += inflater.decompress(piece, most + 1 - len(body)) if packed else piece
            except zlib.error:
                raise CallFailed(_DAMAGED) from None
            if inflater.unused_data:
                raise CallFailed(_DAMAGED)
            if len(body) > most:
                raise Refused(
                    f"The reply is over {most.human_readable(separator=' ')}, the setting "
                    "`http.max_response`.",
                    "bad_output",
                )
    if packed and body and not inflater.eof:
        raise CallFailed(_DAMAGED)
    return bytes(body)
