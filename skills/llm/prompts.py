"""Named prompt templates, which the settings can replace."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from stretto.skills.llm.errors import ModelNotConfigured
from stretto.skills.values import to_json

_JINJA = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
# Jinja's own escapes for HTML, and turns other scripts into numbers.
_JINJA.filters["tojson"] = to_json


def render(name: str, own: str, overrides: Mapping[str, str], values: Mapping[str, Any]) -> str:
    try:
        return _compile(overrides.get(name, own)).render(values).strip()
    except TemplateError as error:
        what = f"setting `models.prompts.{name}`" if name in overrides else f"prompt '{name}'"
        known = ", ".join(sorted(values)) or "none"
        raise ModelNotConfigured(
            f"The {what} is a bad template: {str(error).rstrip('.')}. Its variables: {known}."
        ) from None


@lru_cache(256)
def _compile(template: str) -> Template:
    return _JINJA.from_string(template)
