"""Guesses which setting a mistyped variable or key was meant to be."""

import logging
import os
from difflib import get_close_matches

from pydantic import BaseModel, ValidationError

from stretto.compose.hints import nearest

PREFIX = "STRETTO_"
#: After the prefix, how the variables of `serve` and the `shell` skill begin.
_OTHER_FAMILIES = ("serve_", "value_")


def warn_of_mistyped_variables(model: type[BaseModel]) -> None:
    """Only near misses, because Kubernetes and users' own secrets share the prefix."""
    known = model.model_fields
    for variable in (one for one in os.environ if one.startswith(PREFIX)):
        name = variable.removeprefix(PREFIX).lower()
        if name in known or name.startswith(_OTHER_FAMILIES):
            continue
        # As in STRETTO_REDIS_URL or STRETTO_SHELL_ENABLED.
        within = [one for one in known if name.startswith(f"{one}_") or name.endswith(f"_{one}")]
        if meant := get_close_matches(name, known, 1, 0.8) or within:
            logging.getLogger("stretto.settings").warning(
                "%s is no setting, and is ignored. Did you mean %s?",
                variable,
                PREFIX + meant[0].upper(),
                extra={"event": "settings.unknown"},
            )


def advice(model: type[BaseModel], error: ValidationError) -> str:
    """What an unknown key may have been meant as."""
    first = error.errors()[0]
    *tables, key = map(str, first["loc"])
    if first["type"] != "extra_forbidden":
        return ""
    if not tables:
        return nearest(key, model.model_fields)
    if key in model.model_fields:
        return f"If it is the setting `{key}`, move it above the first [table]."
    kinds = model.model_json_schema()["$defs"].values()
    return nearest(key, (name for kind in kinds for name in kind.get("properties", ())))
