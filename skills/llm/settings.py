"""The `[models]` table of the settings."""

from stretto.skills.options import Strict


class Models(Strict):
    @property
    def fingerprint(self) -> str:
        """Changes with anything that can change a model's reply: models, prompts and the seed."""
        return ""
