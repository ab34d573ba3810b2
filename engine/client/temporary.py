"""A Redis that ends with its command, and the promises that it therefore cannot keep.

Its URL says so in the fragment, which Redis's clients ignore. So whoever is given the URL knows,
without a request.
"""

from stretto.compose.errors import InvalidInput, Problem
from stretto.compose.nodes import GraphStep
from stretto.engine.archive.home import FAKE, SPARE
from stretto.engine.interpreter.program import Program
from stretto.engine.settings import Settings

#: By the URL's fragment, why the Redis is temporary, and what to do about it.
_CAUSES = {
    FAKE: (
        "no redis-server was found, and fakeredis keeps nothing",
        "Install Redis (`apt install redis-server`, `brew install redis`), or set STRETTO_URL.",
    ),
    SPARE: (
        "another command is using this folder's Redis, or --in-process has set a URL aside, so "
        "this one has a temporary one",
        "Let that command end, use `stretto submit` if it is a worker, or use STRETTO_URL "
        "without --in-process.",
    ),
}


def is_temporary(url: str) -> bool:
    return _kind(url) in _CAUSES


def require_kept(settings: Settings, program: Program, tenant: str, key: str | None) -> None:
    """Raises `InvalidInput` if a run relies on what its Redis would forget."""
    kind = _kind(settings.redis_url())
    if kind not in _CAUSES or settings.accept_data_loss:
        return
    flows, terms = program.bundle.flows.values(), settings.tenants.get(tenant)
    nodes = (node for flow in flows for node in flow.nodes())
    needs = {
        "the run's key": key is not None,
        f"the quota of the tenant '{tenant}'": terms and terms.quota,
        "the quotas of labels": settings.quotas,
        "a graph's `thread`": any(isinstance(node, GraphStep) and node.thread for node in nodes),
        # The first Redis of a folder counts its runs rightly for as long as it lives.
        "the workflow's `concurrency`": kind == SPARE and any(flow.concurrency for flow in flows),
    }
    cause, fix = _CAUSES[kind]
    fix += " If nothing need outlast this command, set STRETTO_ACCEPT_DATA_LOSS=true."
    if lost := [name for name, needed in needs.items() if needed]:
        raise InvalidInput([Problem(f"Cannot keep {' or '.join(lost)}: {cause}.", fix)])


def _kind(url: str) -> str:
    return url.rpartition("#")[2]
