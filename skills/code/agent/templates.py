"""How to go about each kind of task, and which kind a task is."""

import re
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["bug_fix", "refactoring", "feature", "chore"]
#: They keep the code's behaviour, so no test can show that they are done.
KEEP_BEHAVIOUR = ("refactoring", "chore")

#: Words that mark each kind of task.
_SIGNS: dict[Kind, str] = {
    "bug_fix": r"fix\w*|bugs?|crash\w*|fail\w*|broken?|wrong|incorrect\w*|regress\w*|traceback",
    "refactoring": r"refactor\w*|rename|extract|inline|move|split|simplify|clean ?up|tidy"
    r"|deduplicate",
    "feature": r"add|implement|support|create|introduce|allow|write|complete|feature",
    "chore": "chore",
}
ADVICE: dict[Kind, str] = {
    "bug_fix": "Find the cause, make the smallest change that removes it, and run the affected "
    "tests.",
    "refactoring": "Keep the behaviour. Begin with change_impact, change every caller with what it "
    "calls, and run type_check and the affected tests. For a new name, use rename_symbol.",
    "feature": "Follow the code around it, keep the present interface working, and run lint_run "
    "and the affected tests.",
    "chore": "Change documents, comments, settings or tests, and no more.",
}


def kind_of(task: str) -> Kind:
    """By the first word that tells. A task with none describes something that is wrong."""
    signs = "|".join(f"(?P<{kind}>{words})" for kind, words in _SIGNS.items())
    found = re.search(rf"\b(?:{signs})\b", task, re.IGNORECASE)
    return next((kind for kind in _SIGNS if found and found[kind]), "bug_fix")
