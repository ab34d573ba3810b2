"""From the skills' declarations, in skills/code/pack."""

from scripts.reference._markdown import paragraphs
from scripts.reference._skills import declared_in, section


def page() -> str:
    return paragraphs(
        "# The code pack's skills",
        "## Reading code",
        "A `repo` must be within the worker's [`STRETTO_CODE_ROOTS`](../README.md#settings).",
        *map(section, declared_in("code.pack.querying")),
        "## Changing code",
        "These work in a [workspace](../how-to/edit-from-a-workflow.md), and need the permission "
        "`code`.",
        *map(section, declared_in("code.pack.workspaces")),
    )
