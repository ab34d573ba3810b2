"""From the metrics' help, in ops/api/http/metrics.py."""

from unittest.mock import Mock

from prometheus_client.parser import text_string_to_metric_families

from scripts.reference._markdown import paragraphs, table
from stretto.ops.api.http.metrics import Metrics

_INTRODUCTION = """
`stretto serve` and `stretto up` have these at `/metrics`, for Prometheus. They need no key, and
name no tenant, workflow, skill or run.

Those that begin with `stretto_http_` are each server's own. The others are the same on every
server, so take their `max`.
"""


def page() -> str:
    rows = []
    for family in text_string_to_metric_families(_one_sample_of_each()):
        if not family.name.endswith("_created"):  # The library's own.
            name = f"{family.name}_total" if family.type == "counter" else family.name
            labels = ", ".join(f"`{one}`" for one in family.samples[-1].labels)
            rows.append((f"`{name}`", family.type, labels, family.documentation))
    return paragraphs(
        "# Metrics", _INTRODUCTION, table(["Metric", "Type", "Labels", "Meaning"], rows)
    )


def _one_sample_of_each() -> str:
    """A metric's labels show only in its samples."""
    pool = Mock(backlog=0, overdue=0, oldest_wait=0, slots=0, workers=[])
    pool.name = "default"
    ledger = Mock()
    ledger.workers.pools.return_value = [pool]
    ledger.runs.totals.return_value = {}
    ledger.run_index.count_needing_attention.return_value = 0
    metrics = Metrics(Mock(ledger=ledger))
    metrics.requests.labels("GET", "/", 200)
    metrics.seconds.labels("GET", "/")
    return metrics.text().decode()
