"""The settings that skills read. The engine's `Settings` has them all."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ByteSize, Field, field_validator, model_validator

from stretto.skills.llm.settings import Models
from stretto.skills.options import Period, Risk, Strict, Words

#: The name of a variable that holds a secret, which so stays out of the file.
Variable = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]


class Sandbox(Strict):
    """What one call of `code_interpreter` may use."""

    time: Annotated[Period, Field(le=300)] = 10
    memory: Annotated[ByteSize, Field(ge=1 << 20)] = ByteSize(128 << 20)


class McpServer(Strict):
    """docs/builtins.md describes each field."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    pass_env: tuple[Variable, ...] = ()
    url: str | None = None
    token_env: Variable | None = None
    headers_env: dict[str, Variable] = Field(default_factory=dict)
    tools: Words | None = None
    requires: Words = ()
    risk: Risk | None = None
    timeout: Period = 120
    connect_timeout: Period = 30

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command or a url")
        if self.url and not re.fullmatch(r"https?://[^\s/@?]+(/[^\s?]*)?", self.url):
            raise ValueError(
                "url must begin with http:// or https://, and have no password or query; "
                "name a secret's variable in token_env or headers_env"
            )
        if self.url and (self.args or self.env or self.pass_env):
            raise ValueError("args, env and pass_env go with a command, not a url")
        if self.command and (self.token_env or self.headers_env):
            raise ValueError("token_env and headers_env go with a url; a command takes pass_env")
        return self


class SkillSettings(BaseModel):
    models: Models = Field(default_factory=lambda: Models.model_validate({}))
    embed_model: str | None = None
    #: The most characters of a long text that a built-in skill gives a model at once.
    part_size: int = Field(12_000, ge=1000)
    documents: Path | tuple[Path, ...] = ()
    retriever: str | None = None
    searxng_url: str | None = Field(None, repr=False)
    sandbox: Sandbox = Field(default_factory=Sandbox)
    mcp: dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")], McpServer] = {}

    @field_validator("searxng_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(r"https?://[^\s/?#]+(/[^\s?#]*)?", url):
            raise ValueError("it must be an http:// or https:// URL with no query")
        return url
