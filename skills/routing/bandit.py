"""Picks among equivalent skills by the rewards that they have earned (Thompson sampling)."""

import random
from collections.abc import Sequence

from stretto.skills.routing.decision import InvalidRoute
from stretto.skills.routing.store import REWARD, Store

#: Each reward fades the earlier ones, so about the last 200 count and a decline is noticed.
_FADE = 1 - 1 / 200


def reward(store: Store, skill: str, value: float) -> None:
    """Record how well a call of the skill went, from 0 to 1.

    Of two rewards at the same instant, one may be lost. That thins the sample without biasing it.
    """
    if not 0 <= value <= 1:
        raise InvalidRoute(f"A reward must be from 0 to 1, and {value} is not. Scale it first.")
    wins, losses = _record(store, skill)
    store[REWARD + skill] = [wins * _FADE + value, losses * _FADE + 1 - value]


def choose(store: Store, skills: Sequence[str]) -> str:
    def draw(skill: str) -> float:
        wins, losses = _record(store, skill)
        return random.betavariate(1 + wins, 1 + losses)

    return max(skills, key=draw)


def _record(store: Store, skill: str) -> tuple[float, float]:
    wins, losses = store.get(REWARD + skill, (0.0, 0.0))
    return wins, losses
