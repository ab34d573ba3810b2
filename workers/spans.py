"""An OpenTelemetry span for each attempt of a step. Its attributes hold none of users' data."""

from contextlib import ExitStack
from functools import lru_cache
from hashlib import blake2b

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from stretto.engine.calls.attempt import Wait
from stretto.engine.failure import CANCELLED
from stretto.engine.interpreter.moves import Move
from stretto.engine.interpreter.outline import title
from stretto.engine.interpreter.positions import FUNCTION, Position
from stretto.engine.interpreter.strand import Strand
from stretto.engine.ledger.records import Header
from stretto.workers.outcome import error_kind, function_error_kind, waiting_for

_tracer = trace.get_tracer("stretto")
_w3c = TraceContextTextMapPropagator()


class Spans:
    """Watches one task. A step's span is current until the step ends, also in its skill."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._span: trace.Span = trace.INVALID_SPAN

    def began(self, strand: Strand) -> None:
        self.close()
        self._span = _start(strand, strand.position, strand.claim.attempt)
        self._open.callback(self._span.end)
        self._open.callback(context.detach, context.attach(trace.set_span_in_context(self._span)))

    def pausing(self, strand: Strand, move: Wait) -> None:
        pass

    def ended(self, strand: Strand, move: Move) -> None:
        span, attempt = self._span, strand.attempt
        if attempt:
            span.set_attribute("stretto.tokens", attempt.report.get("tokens", 0))
            span.set_attribute("stretto.cost_usd", attempt.report.get("usd", 0.0))
        if isinstance(move, Wait):
            span.set_attribute("stretto.waiting_for", waiting_for(move))
        if kind := error_kind(strand):
            _fail(span, kind)
        self.close()
        if kind := function_error_kind(strand):
            with _start(strand, strand.outline.resolve(FUNCTION), 1) as own:
                _fail(own, kind)

    def close(self) -> None:
        self._open.close()


def _start(strand: Strand, position: Position, attempt: int) -> trace.Span:
    about: dict[str, str | int] = {
        "stretto.run": strand.outline.id,
        "stretto.workflow": strand.outline.flow.name,
        "stretto.step": position.path,
        "stretto.attempt": attempt,
    }
    if skill := position.skill:
        about["stretto.skill"] = skill
    parent = _parent(strand.outline.header)
    return _tracer.start_span(title(position), parent, trace.SpanKind.CONSUMER, about)


def _fail(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    if kind != CANCELLED:
        span.set_status(trace.StatusCode.ERROR)


def _parent(header: Header) -> context.Context:
    submitter = _w3c.extract(header.trace)
    if trace.get_current_span(submitter).get_span_context().is_valid:
        return submitter
    return _stand_in(header.family)


@lru_cache(1024)
def _stand_in(run: str) -> context.Context:
    """For a submitter that had no span. Every worker derives the same, so the run is one trace."""
    digest = blake2b(run.encode(), digest_size=24).digest()
    trace_id, span_id = int.from_bytes(digest[:16]), int.from_bytes(digest[16:])
    # A parent's flag overrules the usual samplers, so it must be what they would have chosen.
    sampler = getattr(trace.get_tracer_provider(), "sampler", None)
    empty = context.Context()
    sampled = not sampler or sampler.should_sample(empty, trace_id, "run").decision.is_sampled()
    root = trace.SpanContext(trace_id, span_id, True, trace.TraceFlags(sampled))
    return trace.set_span_in_context(trace.NonRecordingSpan(root), empty)
