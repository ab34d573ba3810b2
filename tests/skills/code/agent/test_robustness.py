"""The agent under a model's slips. The script knows each fix, so this gives no resolve rate."""

import ast
import os
from collections import Counter
from itertools import islice
from random import Random

import pytest

from stretto import testing
from stretto.skills.code.agent import WORKFLOW
from stretto.testing import ScriptedModel
from tests.skills.code.agent.planted import PROBES, bugs_in
from tests.skills.code.agent.slipping import SlippingModel
from tests.support.fixing import FILES
from tests.support.repository import Repo

SEED = os.environ.get("ROBUSTNESS_SEED", "0")
#: In each package. For one more, the model has only wrong patches.
BUGS = 6
DECOYS = ("comment patch", "wrong patch")


def outcome(bug, model, tested, folder):
    """It is right only if it leaves the package's code as it was before the bug."""
    repo = Repo(folder)
    right = bug.plant(repo.root)
    tests = bug.tests_of(bug.passing | (bug.failing if tested else {}))
    repo.write({"pytest.ini": FILES["pytest.ini"], "tests/test_package.py": tests}).commit()
    task = "Fix this: {} should give {}".format(*next(iter(bug.failing.items())))
    inputs = {"task": task, "repo": str(repo.root), "approval": "auto"}
    result = testing.run(WORKFLOW, inputs, model=ScriptedModel(model), permissions=["code"])
    if not result["commit"]:
        return "aborted", result["reason"]
    text = repo.git("show", f"{result['commit']}:{bug.path}")
    alone = {*result["files"]} <= {bug.path, "tests/test_bug.py"}
    same = ast.dump(ast.parse(text)) == ast.dump(ast.parse(right))
    return "fixed" if alone and same else "wrong", result["diff"]


@pytest.mark.heavy
@pytest.mark.timeout(3600)
def test_nine_bugs_in_ten_are_fixed_and_no_wrong_patch_is_committed(places, tmp_path):
    ends, slips = Counter(), Counter()
    for package in PROBES:
        bugs = bugs_in(package, Random(f"{SEED} {package}"), tmp_path / "probed" / package)
        for number, bug in enumerate(islice(bugs, BUGS + 1)):
            random = Random(f"{SEED} {package} {number}")
            tested, hopeless = random.random() < 0.5, number == BUGS
            decoys = [one for one in DECOYS if hopeless or random.random() < 0.15]
            decoys = decoys if hopeless else decoys[:1]
            model = SlippingModel(bug, random, tested=tested, decoys=decoys, hopeless=hopeless)
            end, detail = outcome(bug, model, tested, tmp_path / str(number) / package)
            ends["refused" if hopeless and end == "aborted" else end] += 1
            slips += model.slips
            print(f"{end:8}{bug.path}:{bug.number}", "" if end == "fixed" else detail, flush=True)
    print(dict(ends), dict(slips))

    assert (ends["wrong"], ends["refused"]) == (0, len(PROBES))
    assert ends["fixed"] + ends["aborted"] == BUGS * len(PROBES) >= 30
    assert ends["fixed"] >= 0.9 * BUGS * len(PROBES)
    assert len(slips) == 9, "Some kind of slip was never made."
