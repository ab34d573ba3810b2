"""From the skills' declarations, and their modules' docstrings."""

import inspect

from scripts.reference._markdown import paragraphs
from scripts.reference._skills import declared_in, section
from stretto.skills.skill import Skill

_INTRODUCTION = """
Every worker has these, and a skill of yours with the same name replaces one. Whoever may submit a
workflow may use them. One that lacks a [setting](settings.md) fails at once, and names it.
"""
_LANGUAGE = """
These need a [model](../how-to/call-a-model.md). Each names its task, and the variables for a
template of your own under its name in `[models.prompts]`. A text that is longer than the setting
`part_size` is worked on in parts. A reply that is empty or cut off fails the step as `bad_output`.
"""
_OUTSIDE = "Each is off until [the settings enable it](../how-to/use-http-shell-and-sql.md)."
_PLANNING = "Both use the `premium` model, and are held to [the rules for plans](planning.md)."
_ROUTING = "A [`route` step](../how-to/route-a-request.md) calls the routers for you."

#: Each heading, with its first words and its modules.
_GROUPS = {
    "Language": (_LANGUAGE, ["builtin.language"]),
    "Searching": ("", ["builtin.retrieval", "builtin.web_search"]),
    "Computing": ("", ["builtin.calculator", "builtin.code_interpreter"]),
    "Outside the worker": (_OUTSIDE, ["builtin.outside"]),
    "Planning": (_PLANNING, ["planning"]),
    "Routing": (_ROUTING, ["routing"]),
}


def page() -> str:
    return paragraphs(
        "# Built-in skills",
        _INTRODUCTION,
        *(
            paragraphs(f"## {title}", text, *map(_section, declared_in(*modules)))
            for title, (text, modules) in _GROUPS.items()
        ),
    )


def _section(skill: Skill) -> str:
    """Notes for people stand in the module's docstring, since models read the skill's own."""
    docstring = inspect.getdoc(inspect.getmodule(skill.function)) or ""
    return section(skill, docstring.partition("\n\n")[2])
