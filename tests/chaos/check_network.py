"""That the storm's network really drops and delays packets. `test_storm.py` runs it."""

import socket
import time

from tests.chaos.storm.network import ADDRESSES, Network

network = Network()


def trip(sender, receiver, patience=30):
    """The seconds that a packet takes, or None if it is lost."""
    with network.on(receiver):
        inbox = socket.socket(type=socket.SOCK_DGRAM)
    with inbox, network.on(sender), socket.socket(type=socket.SOCK_DGRAM) as outbox:
        inbox.bind((ADDRESSES[receiver], 0))
        inbox.settimeout(patience)
        began = time.monotonic()
        outbox.sendto(b"?", inbox.getsockname())
        try:
            inbox.recv(1)
        except TimeoutError:
            return None
        return time.monotonic() - began


assert trip("redis", "east") and trip("east", "redis")
with network.cut([("redis", "east")]):
    assert not trip("redis", "east", patience=0.5)
    assert trip("east", "redis") and trip("redis", "west")
with network.delayed("redis", "east", lag=0.2):
    assert min(trip("redis", "east"), trip("east", "redis")) >= 0.2
assert trip("redis", "east") and trip("east", "redis")
