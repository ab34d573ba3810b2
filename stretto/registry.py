"""Looks skills up by what a request means. This module is public."""

from stretto.engine.settings import Settings as _Settings
from stretto.skills.loading import load as _load
from stretto.skills.routing.decision import Candidate

__all__ = ["Candidate", "find_by_intent"]


def find_by_intent(text: str, top_k: int = 5) -> list[Candidate]:
    """The skills that fit best, of those imported so far and those that the settings name."""
    settings = _Settings.load()
    return _load(settings.skills).find_by_intent(text, top_k, embed_model=settings.embed_model)
