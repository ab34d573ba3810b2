"""A skill's section, from the entry that it gives the catalog."""

import json
from collections.abc import Mapping
from typing import Any

from scripts.reference._markdown import paragraphs, table
from stretto.compose.catalog import SkillInfo
from stretto.compose.references import referenced
from stretto.skills.declare import declarations
from stretto.skills.loading import load_packs
from stretto.skills.skill import Skill

Schema = Mapping[str, Any]


def declared_in(*modules: str) -> list[Skill]:
    """The skills for users in these modules or packages under `stretto.skills`, by name."""
    load_packs()
    prefixes = tuple(f"stretto.skills.{one}" for one in modules)
    found = (one.value for one in declarations() if one.module.startswith(prefixes))
    skills = (one for one in found if isinstance(one, Skill))
    public = (one for one in skills if not one.info.description.startswith("Internal."))
    return sorted(public, key=lambda one: one.name)


def section(skill: Skill, notes: str = "") -> str:
    info = skill.info
    return paragraphs(
        f"### {info.name}",
        info.description,
        notes,
        table(["Argument", "Type", "Default", "Meaning"], _arguments(info)),
        f"Returns `{_type(info.returns, info.returns)}`. {_options(skill)}.",
    )


def _arguments(info: SkillInfo) -> list[tuple[str, str, str, str]]:
    return [
        (
            f"`{name}`",
            f"`{_type(schema, info.parameters)}`",
            "required" if name in info.required else f"`{json.dumps(schema['default'])}`",
            schema.get("description", ""),
        )
        for name, schema in info.parameters["properties"].items()
    ]


def _options(skill: Skill) -> str:
    """Its pool, and those options that it sets."""
    written: Mapping[str, Any] = {**skill.written, "pool": skill.info.pool}
    shown = ("pool", "timeout", "retries", "risk")
    return ", ".join(f"{key} `{written[key]}`" for key in shown if key in written).capitalize()


def _type(schema: Schema, root: Schema) -> str:
    """Written much as in Python, with an object as its keys."""
    match schema:
        case {"$ref": str(reference)}:
            return _type(referenced(root, reference), root)
        case {"anyOf": list(choices)}:
            return " | ".join(dict.fromkeys(_type(one, root) for one in choices))
        case {"enum": list(values)}:
            return " | ".join(map(json.dumps, values))
        case {"items": dict(item)}:
            return f"list[{_type(item, root)}]"
        case {"properties": dict(fields)}:
            return "{" + ", ".join(_field(name, one, root) for name, one in fields.items()) + "}"
    return str(schema.get("type", "any"))


def _field(name: str, schema: Schema, root: Schema) -> str:
    """With its type only where that has parts or choices."""
    written = _type(schema, root)
    return f"{name}: {written}" if "{" in written or '"' in written else name
