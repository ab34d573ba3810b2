"""Wraps `send` in the HTTP clients that models' SDKs use. Outside a step it changes nothing.

It imports none of them, but patches each when something else does.
"""

import re
import sys
from collections.abc import Callable
from functools import cache, partial, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from stretto.engine.calls import carrying
from stretto.skills.current import current

#: Gateways have any host, so the path says what may be a request to a model.
_PATH = re.compile(
    r"(/(completions|responses(/compact)?|embeddings|messages)/?|:\w*(Content|Contents|Predict))$"
)


@cache
def install() -> None:
    sys.meta_path.insert(0, _PatchingFinder())
    for name in _PATCHES.keys() & sys.modules.keys():
        _PATCHES[name](import_module(name))  # Which waits, if another thread is importing it.
    carrying.install()


def _patch_httpx(httpx: ModuleType) -> None:
    for client, name in ((httpx.Client, "send"), (httpx.AsyncClient, "asend")):
        if not hasattr(client.send, "__stretto_meters__"):
            client.send = _metering(client.send, httpx, name)


def _metering(send: Callable[..., Any], httpx: ModuleType, name: str) -> Callable[..., Any]:
    def choose(client: Any, request: Any, **options: Any) -> Any:
        supply = current.get()
        if supply is None or request.method != "POST" or not _PATH.search(request.url.path):
            return send(client, request, **options)
        metered = getattr(import_module("stretto.engine.calls.metering.sending"), name)
        return metered(httpx, partial(send, client), supply(), request, options)

    async def achoose(client: Any, request: Any, **options: Any) -> Any:
        return await choose(client, request, **options)

    wrapper: Any = wraps(send)(achoose if name == "asend" else choose)
    wrapper.__stretto_meters__ = True
    return wrapper  # type: ignore[no-any-return]


def _patch_google(module: ModuleType) -> None:
    """Its async client prefers aiohttp, if that happens to be installed."""
    client = module.BaseApiClient
    if prefers := getattr(client, "_use_aiohttp", None):
        client._use_aiohttp = lambda self: current.get() is None and prefers(self)


_PATCHES = {
    "httpx": _patch_httpx,
    "httpx2": _patch_httpx,
    "google.genai._api_client": _patch_google,
}


class _PatchingFinder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _PATCHES else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                _PATCHES[name](module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec
