"""A language model's pick among a few skills, and the cache of those picks."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from pydantic import BaseModel, Field

from stretto.compose.catalog import SkillInfo
from stretto.skills.routing.corpus import Profile
from stretto.skills.routing.store import PICK, Store, digest

#: The store has no expiry. A pick takes the place of the one in its slot, which bounds the cache.
SLOTS = 4096


class Pick(BaseModel):
    skill: str | None = Field(description="The name of the best skill, or null if none fits.")
    confidence: float = Field(ge=0, le=1, description="From 0 to 1.")
    reason: str = Field("", description="One short sentence.")


#: Returns None for a reply that cannot be read. What it raises, such as a spent budget, passes.
Ask: TypeAlias = Callable[[str, Sequence[SkillInfo]], Pick | None]


def cached(
    ask: Ask, text: str, skills: Sequence[SkillInfo], store: Store, model_key: str
) -> Pick | None:
    question = digest(text, sorted(map(Profile.of, skills)), model_key)
    slot = f"{PICK}{int(question, 16) % SLOTS}"
    if (kept := store.get(slot)) and kept["question"] == question:
        return Pick.model_validate(kept)
    pick = ask(text, skills)
    # A garbled reply or an invented name deserves another try.
    if pick and pick.skill in (None, *(skill.name for skill in skills)):
        store[slot] = {"question": question, **pick.model_dump()}
    return pick
