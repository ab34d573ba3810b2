"""The `[models]` table of the settings. Every command imports this, so it must stay light."""

import hashlib
import json
import os
import re
from typing import Annotated, Any, Literal, TypeAlias, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from stretto.skills.options import PLAIN_URL, Period, Seconds, Strict, Variable

Tier: TypeAlias = Literal["fast", "standard", "premium"]
TIERS: tuple[Tier, ...] = get_args(Tier)

#: The tasks whose tier is not `standard`.
TASKS: dict[str, Tier] = {
    "classify": "fast",
    "extract": "fast",
    "route": "fast",
    "plan": "premium",
    "reason": "premium",
    "review": "premium",
}

#: Parts of a request that the budget or the reading of its reply relies on.
_OWN_FIELDS = {
    *("max_completion_tokens", "max_output_tokens", "max_tokens"),
    *("input", "messages", "model", "n", "stream"),
}


class Price(Strict):
    """Dollars for a million tokens."""

    input: float = Field(ge=0, description="Dollars for a million tokens of prompt.")
    output: float = Field(ge=0, description="Dollars for a million tokens of reply.")


class Model(Strict):
    """A language model. Where its name says enough, that can stand for the table."""

    model: str = Field(description="`openai:NAME` or `anthropic:NAME`. The prefix chooses the API.")
    base_url: str | None = Field(
        default=None,
        description="Another server with that API. By default `OPENAI_BASE_URL` or "
        "`ANTHROPIC_BASE_URL`, or else the provider's. A server named here is not "
        "sent the SDK's custom headers, organization or project from the environment.",
    )
    api_key_env: Variable | None = Field(
        default=None,
        description="The variable that holds the key. By default the provider's usual one, and "
        "none with a `base_url`.",
    )
    price: Price | None = Field(
        default=None, description="Its price, in place of the one from genai-prices."
    )
    rate: str | None = Field(
        default=None,
        description="The name of a shared rate. One in tokens counts each request's worst case.",
    )
    max_tokens: int = Field(
        default=4096, ge=1, description="The longest reply, for requests that give none."
    )
    thinking_tokens: int = Field(
        default=0,
        ge=0,
        description="Added to every request's `max_tokens`, so that a model which thinks first "
        "has room left for a short reply.",
    )
    timeout: Period = Field(
        default=120,
        description="How long the server may send nothing. Unless it streams, OpenAI's API sends "
        "nothing until the end.",
    )
    options: dict[str, Any] = Field(
        default_factory=dict, description="More fields for each request, such as `temperature`."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, dict) and "api_key" in value:
            raise ValueError("put the key in a variable, and give its name as api_key_env")
        return {"model": value} if isinstance(value, str) else value

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, model: str) -> str:
        if not re.fullmatch(r"(openai|anthropic):\S+", model):
            raise ValueError(
                "write it as 'openai:NAME' or 'anthropic:NAME'; "
                "Ollama, vLLM and llama.cpp take 'openai:NAME' and a base_url"
            )
        return model

    @field_validator("base_url")
    @classmethod
    def _is_plain_url(cls, url: str | None) -> str | None:
        if url and not PLAIN_URL.fullmatch(url):
            raise ValueError("it must be an http:// or https:// URL, with no password or query")
        return url

    @field_validator("options")
    @classmethod
    def _leaves_own_fields(cls, options: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(options.keys() & _OWN_FIELDS):
            raise ValueError(f"Stretto sets '{taken[0]}' itself")
        return options

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def name(self) -> str:
        """What its provider calls it."""
        return self.model.partition(":")[2]

    @property
    def url(self) -> str | None:
        """None for the provider's own. The variable is the one that its SDK reads."""
        return self.base_url or os.environ.get(f"{self.provider.upper()}_BASE_URL") or None


#: The first choice, and then its fallbacks.
Chain = Annotated[
    tuple[Model, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
]


class Models(Strict):
    """Which language models serve which requests."""

    default: Chain = Field(default=(), description="A model, or a list to try in order.")
    fast: Chain = Field(default=(), description="The same for this tier, in place of `default`.")
    standard: Chain = Field(
        default=(), description="The same for this tier, in place of `default`."
    )
    premium: Chain = Field(default=(), description="The same for this tier, in place of `default`.")
    tasks: dict[str, Tier] = Field(
        default_factory=dict, description="A tier for each task, whatever the skill asks for."
    )
    prompts: dict[str, str] = Field(
        default_factory=dict, description="Jinja templates by name, in place of the skills' own."
    )
    prices: dict[str, Price] = Field(
        default_factory=dict,
        description="Prices by a model's name, for the requests of other libraries.",
    )
    max_tokens: int = Field(
        default=4096,
        ge=1,
        description="The least room for the reply to another library's request that sets no cap.",
    )
    seed: int | None = Field(
        default=None, description="Sent through OpenAI's API. Anthropic's has none."
    )
    retries: int = Field(
        default=2, ge=0, description="More requests to each model after a failure."
    )
    backoff: Seconds = Field(
        default=0.5, description="The first pause between them. It doubles, up to a minute."
    )

    @model_validator(mode="after")
    def _covers_every_tier(self) -> "Models":
        missing = [tier for tier in TIERS if not self._of(tier)]
        if 0 < len(missing) < len(TIERS):
            raise ValueError(f"the tier '{missing[0]}' has no model; set it, or `default`")
        return self

    def chain(self, task: str | None = None, tier: Tier | None = None) -> tuple[Model, ...]:
        """The models to try, in order. What the settings say of a task outranks the skill."""
        task = task or ""
        return self._of(self.tasks.get(task) or tier or TASKS.get(task, "standard"))

    def named(self, name: str) -> Model | None:
        """The model of any tier that its provider calls so."""
        return next((one for tier in TIERS for one in self._of(tier) if one.name == name), None)

    def price_of(self, name: str) -> Price | None:
        model = self.named(name)
        return self.prices.get(name) or (model.price if model else None)

    @property
    def fingerprint(self) -> str:
        """Changes with anything that can change a model's reply: models, prompts and the seed."""
        tiers = [
            [[m.model, m.url, m.max_tokens, m.thinking_tokens, m.options] for m in self._of(tier)]
            for tier in TIERS
        ]
        text = json.dumps([tiers, self.tasks, self.prompts, self.seed], sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def _of(self, tier: Tier) -> tuple[Model, ...]:
        return getattr(self, tier) or self.default
