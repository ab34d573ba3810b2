from contextlib import ExitStack, closing

import pytest

from tests.ops.console.visitor import Visitor
from tests.support.api import serving
from tests.support.chromium import chromium_binary
from tests.support.servers import require


@pytest.fixture(scope="session")
def server(cluster):
    with serving(
        cluster, "--flower-url", "https://flower.test/", STRETTO_EMBED_MODEL="none"
    ) as api:
        yield api


@pytest.fixture(scope="session")
def admin(server):
    with closing(Visitor(server.url)) as visitor:
        yield visitor


@pytest.fixture
def visit(server):
    """Signs in with a new key, or without scopes not at all."""
    with ExitStack() as stack:

        def make(*scopes, **more):
            key = server.new_key(*scopes, **more) if scopes else None
            return stack.enter_context(closing(Visitor(server.url, key)))

        yield make


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    binary = require("chromium", chromium_binary())
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=binary)
