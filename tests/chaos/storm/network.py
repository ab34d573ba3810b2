"""Hosts that are network namespaces, with a veth pair between each two, to cut or to slow down."""

import ctypes
import fcntl
import heapq
import os
import random
import select
import socket
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import combinations, permutations
from pathlib import Path

#: `users` is the storm's own namespace, with the clients and the model provider. The addresses are
#: reserved for examples, and no link leads out.
ADDRESSES = {
    "users": "192.0.2.1",
    "redis": "192.0.2.2",
    "postgres": "192.0.2.3",
    "east": "192.0.2.4",
    "west": "192.0.2.5",
}
WORKER_HOSTS = ("east", "west")

_CLONE_NEWNET, _TUNSETIFF, _IFF_TUN, _IFF_NO_PI = 0x40000000, 0x400454CA, 0x1, 0x1000
#: Debian keeps `tc` off an ordinary user's PATH.
PATH = f"{os.environ['PATH']}:/usr/sbin"


def isolated(*command):
    """The same command, on an empty network. When it ends, so does all that it has made."""
    unshare = ["unshare", "--net", "--ipc", "--pid", "--mount-proc", "--kill-child"]
    if os.geteuid():
        unshare += ["--map-current-user", "--keep-caps"]
    # The first process inherits the children of killed workers, and a shell reaps them.
    return [*unshare, "sh", "-c", '"$@"; exit', "init", *command]


class Network:
    """On each host, a link is named after the host at its other end."""

    def __init__(self):
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise SystemExit("This needs an empty network. `python -m tests.chaos` makes one.")
        self._namespaces = {"users": _own_namespace()}
        for host in ADDRESSES.keys() - {"users"}:
            with self.on("users"):
                _libc("unshare", _CLONE_NEWNET)
                self._namespaces[host] = _own_namespace()
        self._tunnels = {host: self._set_up(host) for host in ADDRESSES}
        for one, other in combinations(ADDRESSES, 2):
            there = f"/proc/{os.getpid()}/fd/{self._namespaces[other]}"
            self._run(one, f"ip link add name {other} type veth peer name {one} netns {there}")
        for host, peer in permutations(ADDRESSES, 2):
            self._run(host, f"ip link set dev {peer} up")
            self._route(host, peer, peer)

    @contextmanager
    def on(self, host):
        """The processes and sockets that this thread makes meanwhile are the host's."""
        before = _own_namespace()
        _libc("setns", self._namespaces[host], _CLONE_NEWNET)
        try:
            yield
        finally:
            _libc("setns", before, _CLONE_NEWNET)
            os.close(before)

    @contextmanager
    def cut(self, routes):
        """Drop the packets of each (sender, receiver), and tell neither."""
        with ExitStack() as mending:
            for host, peer in routes:
                self._run(host, f"tc qdisc add dev {peer} root blackhole")
                mending.callback(self._run, host, f"tc qdisc del dev {peer} root")
            yield

    @contextmanager
    def delayed(self, one, other, lag):
        """Hold back each packet between two hosts for `lag` seconds, or up to half as long again.

        Not every kernel has netem, so the packets take a detour through a thread. Unlike a TCP
        proxy, that slows the connections that are already open, and costs nothing at other times.
        """
        exits = {self._tunnels[one]: self._tunnels[other], self._tunnels[other]: self._tunnels[one]}
        over = threading.Event()
        with ThreadPoolExecutor() as threads, ExitStack() as mending:
            mending.callback(threads.submit(_relay, exits, lag, over).result)
            mending.callback(over.set)
            for host, peer in both_ways(one, other):
                self._route(host, peer, "tunnel")
                mending.callback(self._route, host, peer, peer)
            yield

    def _set_up(self, host):
        """Returns its tunnel: a file that gives and takes IP packets."""
        with self.on(host):
            # A delayed packet arrives by another link than the one that leads to its sender.
            for links in ("all", "default"):
                Path(f"/proc/sys/net/ipv4/conf/{links}/rp_filter").write_text("0")
            tunnel = os.open("/dev/net/tun", os.O_RDWR)
            fcntl.ioctl(
                tunnel, _TUNSETIFF, struct.pack("16sH22x", b"tunnel", _IFF_TUN | _IFF_NO_PI)
            )
        self._run(host, f"ip address add {ADDRESSES[host]}/32 dev lo")
        self._run(host, "ip link set dev lo up")
        self._run(host, "ip link set dev tunnel up")
        return tunnel

    def _route(self, host, peer, link):
        self._run(host, f"ip route replace {ADDRESSES[peer]} dev {link} src {ADDRESSES[host]}")

    def _run(self, host, command):
        with self.on(host):
            subprocess.run(command.split(), check=True, env={"PATH": PATH})


def both_ways(host, *peers):
    return [route for peer in peers for route in ((host, peer), (peer, host))]


def _relay(exits, lag, over):
    held = []
    while held or not over.is_set():
        pause = max(0, held[0][0] - time.monotonic()) if held else 0.1
        for tunnel in select.select(exits, [], [], pause)[0]:
            due = time.monotonic() + lag * random.uniform(1, 1.5)
            heapq.heappush(held, (due, exits[tunnel], os.read(tunnel, 2**16)))
        while held and held[0][0] <= time.monotonic():
            os.write(*heapq.heappop(held)[1:])


def _own_namespace():
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


def _libc(function, *arguments):
    """`os` has `setns` and `unshare` only from Python 3.12."""
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
