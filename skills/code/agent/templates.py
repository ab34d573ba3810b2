"""How to go about each kind of task, and which kind a task is."""

import re
from typing import Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal["bug_fix", "refactoring", "feature", "chore"]
#: They keep the code's behaviour, so no test can show that they are done.
KEEP_BEHAVIOUR = ("refactoring", "chore")


class PlanTemplate(NamedTuple):
    #: Words that mark such a task.
    signs: str
    advice: str


TEMPLATES: dict[Kind, PlanTemplate] = {
    "bug_fix": PlanTemplate(
        r"fix\w*|bugs?|crash\w*|fail\w*|broken?|wrong|incorrect\w*|regress\w*|traceback",
        "Find the cause, make the smallest change that removes it, and run the affected tests.",
    ),
    "refactoring": PlanTemplate(
        r"refactor\w*|rename|extract|inline|move|split|simplify|clean ?up|tidy|deduplicate",
        "Keep the behaviour. Begin with change_impact, change every caller with what it calls, and "
        "run type_check and the affected tests. For a new name, use rename_symbol.",
    ),
    "feature": PlanTemplate(
        r"add|implement|support|create|introduce|allow|write|complete|feature",
        "Follow the code around it, keep the present interface working, and run lint_run and the "
        "affected tests.",
    ),
    "chore": PlanTemplate("chore", "Change documents, comments, settings or tests, and no more."),
}


def kind_of(task: str) -> Kind:
    """By the first word that tells. A task with none describes something that is wrong."""
    signs = "|".join(f"(?P<{kind}>{one.signs})" for kind, one in TEMPLATES.items())
    found = re.search(rf"\b(?:{signs})\b", task, re.IGNORECASE)
    return next((kind for kind in TEMPLATES if found and found[kind]), "bug_fix")
