"""A worker's event loop and its connections to a broker on Redis."""

import os
import time
from contextlib import closing

import kombu
from kombu.asynchronous import Hub

from stretto.engine.canvas.app import App


def test_a_closed_socket_leaves_the_loop_though_a_child_has_a_copy(redis_server):
    app = App(redis_server.url, None, lambda: int(time.time() * 1000))
    with closing(app), closing(Hub()) as hub, app.connection_for_read() as connection:
        channel = connection.default_channel
        connection.transport.register_with_event_loop(connection.connection, hub)
        everyone = kombu.Queue("everyone", kombu.Exchange("news", "fanout"))
        kombu.Consumer(channel, [everyone], no_ack=True).consume()
        for tick in hub.on_tick:
            tick()
        listener = channel.subclient.connection
        number = listener._sock.fileno()
        assert number in hub.readers
        inherited = os.dup(number)
        listener.disconnect()
        ready = [one for one, _ in hub.poller.poll(0) or ()]
        os.close(inherited)
    assert number not in ready
