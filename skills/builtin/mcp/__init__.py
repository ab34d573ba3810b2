"""Makes skills of the tools of the MCP servers in the settings."""

from stretto.skills.builtin.needs import NotConfigured, require_package
from stretto.skills.settings import SkillSettings
from stretto.skills.signals import InvalidSkill


def declare_mcp_tools(settings: SkillSettings) -> None:
    """Ask each server for its tools, and declare them as `SERVER_TOOL`. Raises `InvalidSkill`."""
    if not settings.mcp:
        return
    try:
        require_package("mcp", "The setting `mcp`")
        from stretto.skills.builtin.mcp import tools

        tools.declare(settings.mcp)
    except NotConfigured as error:
        raise InvalidSkill(error.message) from None
