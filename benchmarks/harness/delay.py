"""A TCP proxy on loopback, which makes a server seem far away by holding back its replies."""

import asyncio
import selectors
import sys
from urllib.parse import urlsplit

from benchmarks.harness.rig import Rig
from benchmarks.harness.servers import HOST, free_port


def distant_redis(rig: Rig, delay: float) -> str:
    """A URL for the rig's Redis, through which a round trip takes `delay` seconds longer."""
    port = free_port()
    arguments = map(str, (port, urlsplit(rig.redis.url).port, delay))
    rig.python("proxy", "-m", __name__, *arguments).expect("ready")
    return f"redis://{HOST}:{port}/0"


async def _forward(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    """It reads on meanwhile, so that replies in flight share their delay, as on a network."""
    later = asyncio.get_running_loop().call_later
    try:
        while data := await source.read(2**16):
            later(delay, sink.write, data)
    finally:
        later(delay, sink.close)


async def _serve(port: int, target: int, delay: float) -> None:
    async def relay(requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        replies, server = await asyncio.open_connection(HOST, target)
        await asyncio.gather(_forward(requests, server, 0), _forward(replies, client, delay))

    listener = await asyncio.start_server(relay, HOST, port)
    print("ready", flush=True)
    await listener.serve_forever()


if __name__ == "__main__":
    # The default, epoll, rounds each wait up to a whole millisecond.
    loop = asyncio.SelectorEventLoop(selectors.SelectSelector())
    loop.run_until_complete(_serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
