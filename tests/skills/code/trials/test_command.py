"""`stretto eval agent`, with real workers, the real workflow and a scripted model."""

import gzip
import json
import signal
from contextlib import closing
from http import HTTPStatus
from threading import Event

import pytest

from stretto.skills.code.tools import sandbox
from stretto.testing import ScriptedModel
from tests.ops.command import Shell
from tests.skills.code.trials.samples import HUMANEVAL, LOCAL, stamps, swe_bench
from tests.support.fixing import attempt, edit


def with_test(path, old, new, check):
    test = f"from {path.removesuffix('.py')} import *\n\n\ndef test_own():\n    assert {check}\n"
    return attempt(edit(old, new, path), edit("", test, "test_own.py"))


RIGHT = with_test("calc.py", "a - b", "a + b", "add(1, 1) == 2")
#: It passes the tests that the agent can see, and its own.
PLAUSIBLE = with_test("calc.py", "a - b", "a * b", "add(2, 2) == 4")
BREAKING = attempt(edit("return 0", "return 1", "calc.py"))
DOUBLE = with_test("solution.py", "raise NotImplementedError", "return 2 * n", "double(1) == 2")


@pytest.fixture
def stretto(tmp_path):
    with closing(Shell(tmp_path)) as shell:
        shell.env[sandbox.OPT_IN] = "1"
        shell.write("tasks.yaml", [LOCAL])
        yield shell


def evaluate(stretto, model, *arguments, code=0):
    with model:
        stretto.env |= model.environment
        return stretto("eval", "agent", *arguments, code=code)


@pytest.mark.heavy
def test_each_layout_is_judged_by_its_hidden_tests(stretto):
    repo, row = swe_bench(stretto.folder / "clones")
    absent = row | {"instance_id": "absent", "repo": "acme/absent"}
    stretto.write("swe.json", [row, absent])
    (stretto.folder / "human.jsonl.gz").write_bytes(gzip.compress(json.dumps(HUMANEVAL).encode()))
    before = stamps(repo.root)
    model = ScriptedModel(PLAUSIBLE, BREAKING, RIGHT, DOUBLE)

    files = ("tasks.yaml", "swe.json", "human.jsonl.gz")
    done = evaluate(stretto, model, *files, "--repos=clones", "--predictions=out.jsonl", "--json")

    wrong, second, human = done.json["attempts"]
    assert [one["status"] for one in (wrong, second, human)] == ["wrong", "resolved", "resolved"]
    assert "test_add" in wrong["reason"]
    assert list(done.json["skipped"]) == ["absent"]
    assert "[4/4] resolved  Made/0" in done.err

    [summary], measures = done.json["variants"], second["measures"]
    assert (summary["resolve_rate"], summary["means"]["plans"]) == pytest.approx((2 / 3, 4 / 3))
    assert (measures["reflections"], measures["context_recall"]) == (1, 1)
    assert measures["tool_calls"] > wrong["measures"]["tool_calls"] > 0
    assert measures["context_share"] == measures["context_tokens"] / 8000 > 0
    assert measures["usd"] == pytest.approx(measures["tokens"] / 1e6)
    assert measures["tokens"] > 0

    _, patch, sample = map(json.loads, (stretto.folder / "out.jsonl").read_text().splitlines())
    assert patch["instance_id"] == row["instance_id"] and row["patch"] in patch["model_patch"]
    exec(HUMANEVAL["prompt"] + sample["completion"] + HUMANEVAL["test"] + "check(double)", {})

    for secret in ("test_add", "The answer", row["hints_text"], "candidate(21)"):
        assert not any(secret in prompt for prompt in model.prompts)
    assert stamps(repo.root) == before
    assert not [*stretto.temp.iterdir(), *stretto.folder.glob(".stretto"), *stretto.processes()]


@pytest.mark.heavy
def test_variants_are_compared_and_a_regression_fails(stretto):
    variants = ("--variant=context_budget=100,plans=1", "--variant=limits.tokens=1")
    model = ScriptedModel(RIGHT, BREAKING)
    out = evaluate(stretto, model, "tasks.yaml", *variants, "--save=base.json").out
    assert "limits.tokens=1 against the default: -100.0 points" in out
    stored = (stretto.folder / "base.json").read_text()
    _, small, _ = attempts = json.loads(stored)["attempts"]
    assert [one["status"] for one in attempts] == ["resolved", "aborted", "limit"]
    assert small["measures"]["context_share"] == small["measures"]["context_tokens"] / 100

    again = ("tasks.yaml", "--baseline=base.json", "--save=base.json")
    out = evaluate(stretto, ScriptedModel(PLAUSIBLE), *again, code=1).out
    assert "REGRESSION  default: The resolve rate fell by 100.0 points. Lost: add." in out
    assert (stretto.folder / "base.json").read_text() == stored


@pytest.mark.heavy
def test_an_outage_is_an_error_and_an_interrupt_keeps_what_has_ended(stretto):
    asked, over = Event(), Event()

    def hang(_):
        asked.set()
        over.wait(120)
        return DOUBLE

    stretto.write("human.json", HUMANEVAL)
    with ScriptedModel(HTTPStatus.UNAUTHORIZED, hang) as model:
        stretto.env |= model.environment
        running = stretto.start("eval", "agent", "human.json", "--repeat=2", "--json")
        try:
            assert asked.wait(120), running.err
            running.signal(signal.SIGINT)
            report = running.ends(1).json
        finally:
            over.set()
    assert [one["status"] for one in report["attempts"]] == ["error"]
    assert not report["complete"]
    assert not [*stretto.temp.iterdir(), *stretto.processes()]


def test_a_dry_run_checks_the_tasks_and_needs_no_model(stretto):
    stretto.write("tasks.yaml", [HUMANEVAL, LOCAL | {"command": "true"}])
    stretto.write("baseline.json", {"format": 1, "attempts": []})
    checked = stretto("eval", "agent", ".", "--dry-run", "-j2", "--json", code=1).json
    assert checked == {
        "usable": ["Made/0"],
        "skipped": {"add": "Its hidden tests pass with no change."},
    }


def test_it_says_so_if_there_is_no_model(stretto):
    stretto.env = {name: value for name, value in stretto.env.items() if "API_KEY" not in name}
    assert "needs a language model" in stretto("eval", "agent", "tasks.yaml", code=2).err
