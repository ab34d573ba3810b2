"""OSOP files, translated into ordinary workflows. Runs store the translation, and know no OSOP.

`reading` makes a `model.OsopGraph` of a file. `names`, `conditions` and `templates` turn its
references into CEL. `steps/` finds what runs each node. `edges` connects those, with what
`topology` and `paths` know of the graph's shape and `decisions` of people's answers. `translation`
joins all, and `unsupported` reports what none of them has read.
"""

from typing import Any


def is_osop(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    return "osop_version" in data or "osop" in data or ("nodes" in data and "steps" not in data)
