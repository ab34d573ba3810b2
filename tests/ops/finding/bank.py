"""A skill that fails until a test mends it, and workflows that use it."""

from pathlib import Path

from stretto import skill


@skill
def use_bank(name: str, is_needed: bool = True):
    if is_needed and not Path(f"gate-{name}").exists():
        raise ConnectionError("The bank is shut.")
    return "done"


def needing(name):
    return {"steps": [{"skill": "use_bank", "with": {"name": name}}]}


def tolerating(name):
    step = {"skill": "use_bank", "with": {"name": name, "is_needed": "${item == 1}"}}
    return {"steps": [{"each": [0, 1], "do": step, "tolerate": 1}]}


def refunding(name):
    return {"steps": [{"skill": "work", "undo": needing(name)["steps"]}, {"fail": "No stock."}]}


EMPTY = {"steps": []}
ASKING = {"steps": [{"ask": "Well?"}]}
