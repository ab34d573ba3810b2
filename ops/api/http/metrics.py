"""Prometheus metrics: the deployment's, which every server reports alike, and its own requests'."""

import time
from collections.abc import Callable, Iterator
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stretto.engine.client.views import ENDED
from stretto.engine.errors import Unreachable
from stretto.engine.ledger.pools import PoolInfo
from stretto.engine.runtime.services import Services

_OF_POOLS: dict[str, tuple[str, Callable[[PoolInfo], float]]] = {
    "demand": (
        "The backlog and what is overdue: scale on it.",
        lambda pool: pool.backlog + pool.overdue,
    ),
    "backlog": ("Steps that could start now.", lambda pool: pool.backlog),
    "overdue": ("Passed timers, and other work for a worker to wake.", lambda pool: pool.overdue),
    "oldest_wait_seconds": ("The longest wait in the backlog.", lambda pool: pool.oldest_wait),
    "workers": ("Live workers.", lambda pool: len(pool.workers)),
    "slots": ("Steps that its workers can run at once.", lambda pool: pool.slots),
    "busy": ("Slots that are in use.", lambda pool: sum(one.busy for one in pool.workers)),
}


class _Deployment(Collector):
    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        ledger = self._services.ledger
        up = "stretto_redis_up", "Whether Redis answers. If not, what is read from it is left out."
        try:
            pools = ledger.workers.pools()
            totals = ledger.runs.totals()
            attention = ledger.run_index.count_needing_attention()
        except Unreachable:
            # No figure is better than a zero, on which an autoscaler would act.
            yield GaugeMetricFamily(*up, 0)
            return
        yield GaugeMetricFamily(*up, 1)
        for name, (meaning, read) in _OF_POOLS.items():
            gauge = GaugeMetricFamily(f"stretto_pool_{name}", meaning, labels=["pool"])
            for pool in pools:
                gauge.add_metric([pool.name], read(pool))
            yield gauge
        runs = CounterMetricFamily("stretto_runs", "Submitted runs that ended.", labels=["status"])
        for status in ENDED:
            runs.add_metric([status.value], totals.get(status, 0))
        yield runs
        yield GaugeMetricFamily(
            "stretto_runs_needing_attention",
            "Alert above 0. A child run and its parent each count.",
            attention,
        )
        repairs, lost = (totals.get(name, 0) for name in ("repairs", "lost"))
        yield CounterMetricFamily("stretto_repairs", "Lost messages that were sent again.", repairs)
        yield CounterMetricFamily("stretto_steps_lost", "Steps that lost their worker.", lost)


class Metrics:
    def __init__(self, services: Services) -> None:
        self._registry = registry = CollectorRegistry()
        registry.register(_Deployment(services))
        self.requests = Counter(
            "stretto_http_requests",
            "Requests that were answered.",
            ["method", "route", "status"],
            registry=registry,
        )
        self.seconds = Histogram(
            "stretto_http_request_duration_seconds",
            "The time until a response began.",
            ["method", "route"],
            registry=registry,
        )
        self.open = Gauge(
            "stretto_http_open_requests",
            "Requests that are open, streams and long polls included.",
            registry=registry,
        )

    def text(self) -> bytes:
        """It blocks."""
        return generate_latest(self._registry)


class MetricsMiddleware:
    """Counts requests, under labels that a caller cannot add to."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        metrics, began = self._metrics, time.monotonic()

        async def respond(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                route = getattr(scope.get("route"), "path_format", "other")
                metrics.requests.labels(method, route, message["status"]).inc()
                metrics.seconds.labels(method, route).observe(time.monotonic() - began)
            await send(message)

        with metrics.open.track_inprogress():
            await self._app(scope, receive, respond)
