"""The settings that skills read. The engine's `Settings` has them all."""

from pydantic import BaseModel, Field

from stretto.skills.llm.settings import Models


class SkillSettings(BaseModel):
    models: Models = Field(default_factory=Models)
    embed_model: str | None = None
