"""The user's settings and skills."""

from stretto.engine.settings import Settings
from stretto.ops.cli import output
from stretto.skills.loading import load
from stretto.skills.registry import Registry


def settings_from(url: str | None, *skills: list[str] | None) -> Settings:
    """The settings, with the flags that were given on top."""
    return Settings.load(url=url, skills=[one for some in skills for one in some or ()] or None)


def load_skills(settings: Settings) -> Registry:
    """Import the user's modules. Raises `InvalidSkill`."""
    output.reserve_stdout()
    return load(settings.skills)
