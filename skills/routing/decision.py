"""What a router answers."""

from dataclasses import dataclass
from typing import Literal

from stretto.skills.errors import BadInput

RouterTier = Literal["static", "semantic", "llm", "default"]

#: The least confidence that counts as sure, for the semantic tier and a language model alike.
SURE = 0.5


@dataclass(frozen=True, slots=True)
class Candidate:
    skill: str
    #: From 0 to 1. It orders the candidates for one text, and is not a probability.
    score: float


@dataclass(frozen=True, slots=True)
class RouteDecision:
    #: None if the text belongs to the default, and there is none.
    skill: str | None
    tier: RouterTier
    #: From 0 to 1. It is 0 for the default.
    confidence: float
    reason: str
    #: The best first. There are none if nothing was ranked.
    candidates: tuple[Candidate, ...] = ()
    #: What ranked them: the models' names with " + " between, or "character n-grams".
    method: str | None = None
    #: Whether it was a case for a language model, whether or not one was asked.
    escalated: bool = False


class InvalidRoute(BadInput):
    """A router was asked for something that no text could make right."""
