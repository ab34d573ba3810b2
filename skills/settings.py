"""The settings that skills read. The engine's `Settings` has them all."""

from pydantic import BaseModel, Field

from stretto.skills.llm.settings import Models


class SkillSettings(BaseModel):
    models: Models = Field(default_factory=lambda: Models.model_validate({}))
    embed_model: str | None = None
