"""Carries the submitter's OpenTelemetry trace into its run."""

import sys


def current_trace() -> dict[str, str]:
    """The W3C headers of the current span. A process that does not trace imports nothing for it."""
    carrier: dict[str, str] = {}
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(carrier)
    return carrier
