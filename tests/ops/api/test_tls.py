"""The client, through a proxy that provides TLS."""

import asyncio
import ssl
from contextlib import closing, suppress

import pytest
import trustme

import stretto
from tests.support.api import ADMIN_KEY
from tests.support.steps import call


async def relay(reader, writer):
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)


def test_https_works_once_the_authority_is_trusted(api, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    connections = []

    async def forward(reader, writer):
        connections.append(asyncio.current_task())
        answers, requests = await asyncio.open_connection(api.base_url.host, api.base_url.port)
        await asyncio.gather(relay(reader, requests), relay(answers, writer))

    async def main():
        async with await asyncio.start_server(forward, "127.0.0.1", 0, ssl=context) as proxy:
            url = f"https://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
            async with stretto.AsyncClient(url, api_key=ADMIN_KEY) as client:
                with pytest.raises(stretto.Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
                    await client.skills()
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
            async with stretto.AsyncClient(url, api_key=ADMIN_KEY) as client:
                run = await client.submit({"steps": call("work", value=7)})
                assert await run.result(60) == 7
            await asyncio.wait(connections)

    asyncio.run(main())
