"""What a page takes from a request, and how it is rendered."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cache, partial, wraps
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, RedirectResponse, Response

from stretto.engine.ledger.records import MAX_PRIORITY
from stretto.ops import phrases
from stretto.ops.api.access.caller import Caller, Scope
from stretto.ops.api.backend import ApiBackend
from stretto.ops.api.service.redaction import error_for
from stretto.ops.api.service.runs import SHORT_ID
from stretto.ops.console import words
from stretto.ops.console.attention import AttentionCounts
from stretto.ops.console.graph.figures import fit
from stretto.ops.console.run.traces import Traces
from stretto.ops.console.web.assets import asset_url
from stretto.ops.console.web.urls import url
from stretto.ops.escaping import escaped

SESSION_COOKIE = "stretto_session"
_MOST_FIELDS = 5000
#: What a redirect may have the next page say. A link gives only a key, so it cannot forge text.
_NOTICES = {
    "answered": "Your answer was counted.",
    "late": "That question has already had its answer, or has closed. Yours was not counted.",
    "signalled": "The signal was sent.",
    "unsent": "The run has ended, or that wait has had its signal. Yours was not sent.",
    "cancelled": "The run has been asked to stop.",
    "ended": "The run had already ended.",
    "retried": "The run is being retried.",
    "deleted": "The run has been erased.",
    "amending": "The undos are being run again.",
    "dismissed": "The run needs no more attention.",
    "forked": "This is the new run.",
    "paused": "The schedule is paused.",
    "resumed": "The schedule goes on from its next time.",
    "backfilled": "The runs have been submitted.",
    "filled": "Each of those times already has a run, so none was started.",
    "revoked": "The key is revoked.",
    "resized": "The pool was resized.",
    "drained": "The worker is finishing its steps, and will then exit.",
}


@dataclass(frozen=True, slots=True)
class Site:
    """All that one server process holds for the console."""

    traces: Traces
    threads: CapacityLimiter
    flower_url: str | None
    attention: AttentionCounts = field(default_factory=AttentionCounts)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("stretto.ops.console"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        url=url,
        asset_url=asset_url,
        words=words,
        count=phrases.count,
        fit=fit,
        MAX_PRIORITY=MAX_PRIORITY,
    )
    templates.filters.update(
        number=phrases.number,
        dollars=phrases.dollars,
        duration=phrases.duration,
        short_id=lambda id: id[:SHORT_ID],
    )
    return templates


class View:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.site: Site = request.app.state.site
        self.backend: ApiBackend = request.app.state.backend
        self._shown = request.headers.get("stretto-has", "").split()

    @property
    def caller(self) -> Caller:
        caller: Caller = self.request.state.caller
        return caller

    @property
    def address(self) -> str:
        """Of this page, without the host."""
        return urlsplit(str(self.request.url))._replace(scheme="", netloc="").geturl()

    def may(self, scope: str) -> bool:
        return self.caller.may(Scope(scope))

    def redacted(self, error: Any) -> Any:
        return error_for(self.caller, error)

    def has(self, stamp: str) -> bool:
        """Whether the page that is being refreshed already shows the part with this stamp."""
        return stamp in self._shown

    def page(self, template: str, **context: Any) -> Response:
        """It blocks."""
        questions = len(self.backend.inbox.waiters(self.caller))
        return self.bare(template, 200, open_questions=questions, **context)

    def bare(self, template: str, status: int, **context: Any) -> Response:
        """Without asking Redis anything."""
        request = self.request
        common = {
            "view": self,
            "me": getattr(request.state, "caller", None),
            "signed_in": SESSION_COOKIE in request.cookies,
            "theme": request.cookies.get("stretto_theme", ""),
            "notice": _NOTICES.get(request.query_params.get("did", "")),
            "open_questions": 0,
        }
        html = _templates().get_template(template).render(common | context)
        # Marks that reorder a line could disguise what a person is asked to approve.
        return HTMLResponse(escaped(html.replace("\r\n", "\n")), status)


def redirect(address: str) -> Response:
    """After a POST, so that a reload does not repeat it."""
    return RedirectResponse(address, 303)


def threaded(
    page: Callable[..., Response], *, slow: bool = False
) -> Callable[..., Awaitable[Response]]:
    """Run a page, which takes `view`, on the console's threads or on those for slow work."""

    @wraps(page)
    async def run(view: View, **given: Any) -> Response:
        limiter = view.backend.slow if slow else view.site.threads
        return await to_thread.run_sync(partial(page, view=view, **given), limiter=limiter)

    return run


slow = partial(threaded, slow=True)
Fields = ImmutableMultiDict[str, str]


async def _view(request: Request) -> View:
    return View(request)


async def _fields(request: Request) -> Fields:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip()
    if media_type != "application/x-www-form-urlencoded":
        raise HTTPException(415, "The console takes only its own forms.")
    body = (await request.body()).decode(errors="replace")
    try:
        pairs = parse_qsl(body, keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise HTTPException(413, f"The form has over {_MOST_FIELDS:,} fields.") from None
    return Fields([(name, text.replace("\r\n", "\n")) for name, text in pairs])


TheView = Annotated[View, Depends(_view)]
TheFields = Annotated[Fields, Depends(_fields)]
