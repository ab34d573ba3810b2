"""`stretto skills`."""

from typing import TYPE_CHECKING

from stretto.ops.cli import options, output

if TYPE_CHECKING:
    from stretto.compose.catalog import SkillInfo


def skills(
    skills: options.Skills = None,
    more_skills: options.MoreSkills = None,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """List the skills in some modules or, without -s, those that workers have published."""
    from stretto.ops.cli.project import catalog_of, settings_from
    from stretto.ops.cli.tables import write_table

    catalog = catalog_of(settings_from(url, skills, more_skills))
    found = sorted(catalog.skills.values(), key=lambda skill: (skill.built_in, skill.name))
    if as_json:
        output.write_json(found)
    elif found:
        write_table([("SKILL", "POOL", "DESCRIPTION"), *map(_row, found)])
    if all(skill.built_in for skill in found):
        output.say("None is yours. Mark a function with @skill, and name its file with -s.")


def _row(skill: "SkillInfo") -> tuple[str, str, str]:
    required, names = skill.required, skill.parameters.get("properties", ())
    parameters = ", ".join(name if name in required else f"[{name}]" for name in names)
    return f"{skill.name}({parameters})", skill.pool, skill.description.partition("\n")[0]
