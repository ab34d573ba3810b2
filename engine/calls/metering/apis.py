"""Tells a request to a model's API from any other, and what it can use at most."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from stretto.engine.calls.metering.reply import parse
from stretto.skills.llm import prices
from stretto.skills.llm.wording import prompt_text


class ModelApi(NamedTuple):
    #: Its path, with the model's name if that is there, and the keys of which its body has one.
    path: re.Pattern[str]
    keys: tuple[str, ...]
    #: Whose API it is, and which, as genai-prices names them.
    provider: str
    flavor: str


_AZURE = r"(?:/deployments/(?P<model>[^/]+))?"
_GOOGLE = r"/models/(?P<model>[^/:]+):"
_APIS = [
    ModelApi(re.compile(path + "/?$"), tuple(keys.split()), provider, flavor)
    for path, keys, provider, flavor in (
        (_AZURE + "(/chat)?/completions", "messages prompt", "openai", "chat"),
        ("/responses(/compact)?", "input prompt previous_response_id", "openai", "responses"),
        (_AZURE + "/embeddings", "input", "openai", "embeddings"),
        (f"(/messages|{_GOOGLE}(streamR|r)awPredict)", "messages", "anthropic", "default"),
        (_GOOGLE + "(streamG|g)enerateContent", "contents", "google", "default"),
        (_GOOGLE + "(embedContent|batchEmbedContents)", "content requests", "google", "embeddings"),
    )
]
_SYSTEM = ("system", "instructions", "systemInstruction")
CAPS = ("max_completion_tokens", "max_output_tokens", "max_tokens", "maxOutputTokens")
#: An image or a file. It takes far fewer tokens than its text has bytes.
_BASE64 = re.compile(rb'(?:;base64,|"data": ?")[\w+/-]{8000,}')


@dataclass(frozen=True, slots=True)
class ModelCall:
    api: ModelApi
    model: str
    body: Mapping[str, Any]
    content: bytes

    @classmethod
    def recognise(cls, path: str, content: bytes) -> "ModelCall | None":
        try:
            body = parse(content)
        except ValueError:
            return None
        for api in _APIS if isinstance(body, dict) else ():
            if (found := api.path.search(path)) and any(key in body for key in api.keys):
                model = found.groupdict().get("model") or body.get("model")
                # A stored prompt names its own. Other services have `/messages` too, but no model.
                if isinstance(model, str) or (api.flavor == "responses" and "prompt" in body):
                    return cls(api, str(model or "unknown"), body, content)
        return None

    def prompt(self) -> str:
        system = [self.body[key] for key in _SYSTEM if key in self.body]
        return prompt_text(
            system, next(self.body[key] for key in self.api.keys if key in self.body)
        )

    def most_input(self, earlier: Iterable[int]) -> int:
        """No tokenizer makes more than a token of a byte. `earlier` are past requests' tokens."""
        text, files = self.content, 0
        if len(text) > prices.PER_IMAGE:
            text, files = _BASE64.subn(b"", text)
        added = prices.FOR_TOOLS_OR_SCHEMA if self.body.get("tools") else 0
        if self.body.get("previous_response_id") or self.body.get("conversation"):
            added += max(earlier, default=0)  # The provider has the transcript, and bills it again.
        return len(text) + files * prices.PER_IMAGE + added

    @property
    def generation(self) -> Mapping[str, Any]:
        """The fields that say how much is to be written."""
        if self.api.provider != "google":
            return self.body
        config = self.body.get("generationConfig") or self.body.get("generation_config")
        return config if isinstance(config, dict) else {}

    @property
    def is_open_ended(self) -> bool:
        """Whether nothing but the model bounds its reply."""
        # The old completions API, which has no messages, stops at 16 tokens by default.
        if self.api.flavor == "embeddings" or (
            self.api.flavor == "chat" and "messages" not in self.body
        ):
            return False
        return all(self.generation.get(name) in (None, -1) for name in CAPS)

    def most_output(self, default: int) -> int:
        if self.api.flavor == "embeddings":
            return 0
        fields = self.generation
        cap = next((fields[name] for name in CAPS if type(fields.get(name)) is int), default)
        replies = fields.get("n") or fields.get("candidateCount")
        return int(cap if cap > 0 else default) * (replies if type(replies) is int else 1)

    def asking_for_usage(self) -> dict[str, Any]:
        """The fields that ask for that, if it is a stream that would not say."""
        options = self.body.get("stream_options") or {}
        if self.api.flavor != "chat" or not self.body.get("stream") or options.get("include_usage"):
            return {}
        return {"stream_options": {**options, "include_usage": True}}
