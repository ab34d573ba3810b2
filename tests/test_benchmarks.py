"""The benchmarks keep working, and time no wrong answer. Speed itself is never asserted."""

import json
import subprocess
import sys

import pytest

from benchmarks import workloads
from benchmarks.engines import ENGINES
from benchmarks.engines.clients import Clients
from benchmarks.engines.stretto import connect, sequence, start_workers, timed
from benchmarks.harness.errors import WrongResult
from benchmarks.harness.options import Options
from benchmarks.harness.processes import ROOT
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import Case
from benchmarks.suites.headline import verdicts
from tests.support.postgres import require_postgres

pytestmark = pytest.mark.heavy

MISCOUNTING = """
from stretto import skill

@skill
def increment(n: int) -> int:
    return n + 2
"""


def test_the_quick_size_measures_every_workload_on_stretto_and_celery(tmp_path):
    report = tmp_path / "figures.json"
    arguments = f"--quick --suites headline --engines stretto celery bare --json {report}"
    ended = subprocess.run(
        [sys.executable, "-m", "benchmarks", *arguments.split()],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr

    tables = {table["title"]: table["rows"] for table in json.loads(report.read_text())}
    titles = [workload.title for workload in workloads.QUICK.values()]
    assert list(tables) == ["Machine", *titles, "Targets"]
    for title in titles:
        assert f"### {title}\n" in ended.stdout
        ours, theirs, *_ = tables[title]
        assert (ours["Engine"], theirs["Engine"]) == ("Stretto", "Celery, default")
        assert ours["Speed against Celery"] == theirs["Median"] / ours["Median"]
        assert min(ours["Peak memory"], theirs["Peak memory"]) > 0
    assert {row["Verdict"] for row in tables["Targets"]} == {"not judged"}


def test_the_audit_is_measured_on_both_databases(tmp_path):
    require_postgres()
    report = tmp_path / "figures.json"
    command = [sys.executable, "-m", "benchmarks", "--quick", "--suites", "audit", "--json", report]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    rows = json.loads(report.read_text())[-1]["rows"]
    assert {row["Database"] for row in rows} == {"SQLite", "PostgreSQL"}
    assert all(row["CPU"] > 0 and row["Peak memory"] > 1e7 for row in rows)


def test_a_wrong_result_is_caught_and_nothing_is_left_running():
    with Rig() as rig:
        (rig.folder / "miscounting.py").write_text(MISCOUNTING)
        start_workers(rig, "miscounting.py")
        with pytest.raises(WrongResult, match="One sequence of 3 steps: Stretto gave"):
            Clients(rig, ENGINES["stretto"], rig.redis.url).time(workloads.Workload(3))
        with pytest.raises(WrongResult, match="gave 6, not 3"):
            timed(connect(rig), sequence(3), {"n": 0}, 3)
    assert all(process.popen.returncode is not None for process in rig.processes)
    assert not rig.folder.exists()


@pytest.mark.parametrize(("seconds", "verdict"), [(0.75, "met"), (1.25, "**missed**")])
def test_a_target_is_judged_against_the_faster_celery_and_the_bare_calls(seconds, verdict):
    medians = {"stretto": seconds, "celery": 100, "celery-tuned": 20, "bare": 0.25}
    cases = {name: Case(name, float, float, [], 1, seconds=[one]) for name, one in medians.items()}
    options = Options([], [], rounds=1, budget=1, quick=False)
    rows = verdicts("long", workloads.FULL["long"], cases, options)
    assert [(row["Against"], row["Verdict"]) for row in rows] == [
        ("celery-tuned", verdict),
        ("bare", verdict),
    ]
