"""The user's skills, and the catalog that a command checks against."""

from dataclasses import replace

from stretto.compose.catalog import Catalog
from stretto.engine.errors import Unreachable
from stretto.engine.settings import Settings
from stretto.ops.cli import output
from stretto.ops.cli.service import connect, has_own_redis
from stretto.skills.loading import load
from stretto.skills.registry import Registry


def load_skills(settings: Settings) -> Registry:
    """Import the user's modules. Raises `InvalidSkill`."""
    output.reserve_stdout()
    return load(settings.skills, settings)


def catalog_of(settings: Settings) -> Catalog:
    """That of the user's modules or, if none is named, of any service. Raises `Unreachable`."""
    if settings.skills or not (settings.url or has_own_redis(settings)):
        return load_skills(settings).catalog
    with connect(settings) as service:
        if settings.remote:
            return Catalog({skill.name: skill for skill in service.client.skills()})
        return service.services.ledger.catalog.read()


def catalog_if_any(settings: Settings) -> Catalog | None:
    """For the commands that can do without one. It starts no server."""
    own = catalog_of(settings) if settings.skills else None
    # The API does not give out reducers and definitions, without which a check would be wrong.
    if settings.remote or not (settings.url or settings.url_file.exists()):
        return own
    try:
        shared = catalog_of(settings.model_copy(update={"skills": []}))
    except Unreachable as error:
        if not own:
            output.say(str(error))
        return own
    if own:
        return replace(own, workflows=shared.workflows)
    return shared if shared.skills or shared.workflows else None
