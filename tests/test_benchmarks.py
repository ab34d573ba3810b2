"""The benchmarks keep working, and time no wrong answer. Speed itself is never asserted."""

import json
import subprocess
import sys

import pytest
import redis

from benchmarks import workloads
from benchmarks.engines import ENGINES, Engine
from benchmarks.engines.clients import Clients
from benchmarks.engines.stretto import connect, sequence, start_workers, timed, use_checkout
from benchmarks.harness import page
from benchmarks.harness.errors import WrongResult
from benchmarks.harness.processes import ROOT
from benchmarks.harness.rig import Rig
from benchmarks.harness.rounds import Case
from benchmarks.harness.tables import Table
from benchmarks.suites import limits, scale
from benchmarks.suites.headline import compare
from tests.support.postgres import require_postgres

pytestmark = pytest.mark.heavy

MISCOUNTING = """
from stretto import skill

@skill
def increment(n: int) -> int:
    return n + 2
"""


def bench(arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments.split()]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def quick(arguments, folder):
    """The rows of each table, by its title."""
    report = folder / "figures.json"
    ended = bench(f"--quick {arguments} --json {report}")
    assert ended.returncode == 0, ended.stderr
    tables = {table["title"]: table["rows"] for table in json.loads(report.read_text())}
    assert all(f"### {title}\n" in ended.stdout for title in tables)
    return tables


@pytest.mark.parametrize("name", workloads.QUICK)
def test_the_quick_size_measures_each_workload_on_stretto_and_celery(name, tmp_path):
    engines = "stretto function canvas celery bare"
    tables = quick(f"--suites headline --workloads {name} --engines {engines}", tmp_path)
    assert list(tables) == ["Machine", workloads.QUICK[name].title, "Speed in brief"]
    _, rows, [brief] = tables.values()
    files, functions, canvases, celery, *_ = rows
    assert celery["Engine"] == brief["Against"] == "Celery, default"
    for ours in (files, functions, canvases):
        speed = celery["Median"] / ours["Median"]
        assert ours["Speed against the fastest peer"] == brief[ours["Engine"]] == speed
    assert min(row["Peak memory"] for row in rows) > 0


def test_the_suite_for_functions_measures_signals_resuming_and_waiting(tmp_path):
    _, signals, resuming, waiting = quick("--suites functions", tmp_path).values()
    few, many = signals[-2:]
    assert many["Time against 5"] == many["Median"] / few["Median"]
    assert [row["Resumed"] for row in resuming] == ["After 20 steps"]
    assert len(waiting) > 3
    assert all(row["Memory, 20 runs"] > 1e6 for row in waiting)


def test_each_workload_is_measured_at_two_sizes_directly_and_over_http(tmp_path):
    _, growth, (in_order, dag) = quick("--suites scale", tmp_path).values()
    assert [row["Workload"] for row in growth if row["Form"] == "File"] == list(scale.WORKLOADS)
    assert {row["Form"] for row in growth} == {"File", "Function"}
    assert all(row[ratio] > 0 for row in growth for ratio in ("Time", "Time, HTTP"))
    assert dag["Time against the sequence"] == dag["Median"] / in_order["Median"]


@pytest.mark.timeout(600)  # Each row starts a worker.
def test_each_large_input_has_its_longest_call_and_its_memory(tmp_path):
    rows = quick("--suites limits", tmp_path)["The largest inputs"]
    assert sum("`maxmemory`" in row["Input"] for row in rows) == 2
    assert all(row["Redis's peak memory"] > 1e6 for row in rows)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("EVAL", "for i = 1, 1e7 do end", 0, '{"op":"commit"}'), "`commit`"),
        (("EVAL", "for i = 1, 1e7 do end", 0), "`EVAL`"),
    ],
)
def test_the_longest_call_is_named_by_its_operation_or_its_command(command, name):
    with Rig() as rig, redis.from_url(rig.redis.url) as server:
        server.config_set("slowlog-log-slower-than", 0)
        server.slowlog_reset()
        server.execute_command(*command)
        assert name in [found for _, found in limits.longest_calls(server)]


def test_a_delay_to_redis_falls_on_every_step_of_a_sequence(tmp_path):
    rows = quick("--suites latency", tmp_path)["A delay to Redis"]
    assert [row["Delay"] for row in rows] == ["0 ms", "2 ms", "0 ms", "2 ms", "0 ms", "5 ms"]
    assert rows[1]["Steps a second"] < 1 / 0.002
    assert rows[-1]["A `PING`"] >= 0.005


def test_a_case_that_is_in_no_title_is_refused_with_the_titles():
    ended = bench("--quick --suites scale --cases nothing")
    assert ended.returncode == 1
    assert all(title in ended.stderr for title in scale.WORKLOADS)


def test_each_filter_is_measured_on_both_databases(tmp_path):
    require_postgres()
    _, few, most, live, actions = quick("--suites finding", tmp_path).values()
    assert live and all(row["Median"] > 0 for row in live)
    assert [row["Action"] for row in actions] == ["Cancel", "Retry", "Delete"]
    for rows in (few, most):
        assert rows and all(row["SQLite"] > 0 and row["PostgreSQL"] > 0 for row in rows)


def test_the_audit_is_measured_on_both_databases(tmp_path):
    require_postgres()
    rows = quick("--suites audit", tmp_path)["Auditing 2,000 steps"]
    assert {row["Database"] for row in rows} == {"SQLite", "PostgreSQL"}
    assert all(row["CPU"] > 0 and row["Peak memory"] > 1e7 for row in rows)


def test_another_checkout_gives_the_engine_and_this_one_the_benchmarks(tmp_path):
    for package in ("stretto", "benchmarks"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("OTHER = True")
    with Rig() as rig:
        use_checkout(rig, tmp_path)
        code = "import benchmarks, stretto; print(stretto.OTHER, hasattr(benchmarks, 'OTHER'))"
        rig.python("look", "-c", code).expect("True False")


def test_a_folder_that_is_no_checkout_is_refused(tmp_path):
    ended = bench(f"--against {tmp_path}")
    assert ended.returncode == 2
    assert f"{tmp_path} is not the top folder of a checkout" in ended.stderr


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


def test_stretto_is_compared_with_the_fastest_peer_and_with_each_other_checkout():
    medians = {"stretto": 2, "function": 4, "celery": 100, "restate": 8, "bare": 1}
    engines = {ENGINES[name]: median for name, median in medians.items()}
    engines[Engine("Older", "stretto", checkout=ROOT)] = 3
    cases = {e: Case(e.label, float, float, [], 1, seconds=[s]) for e, s in engines.items()}
    rows = compare(workloads.FULL["long"], cases)
    assert [[str(cell) for cell in row.values()][1:] for row in rows] == [
        ["Restate", "4.00×", "2.00×"],
        ["Older", "1.50×", "0.75×"],
    ]


def test_a_page_gets_new_tables_under_their_marks_and_keeps_the_rest(tmp_path):
    path = tmp_path / "page.md"
    text = "Before.\n\n<!-- A (1) -->\n{}\nBetween.\n\n<!-- B -->\n{}\n| Other |\n| --- |\n"
    path.write_text(text.format("| Old |\n| --- |\n| 1 |\n", ""))
    found = [page.refresh(path, Table(title, [{"New": 2}])) for title in ("A (1)", "B", "C")]
    assert found == [True, True, False]
    assert path.read_text() == text.format(*["| New |\n| --- |\n| 2 |\n"] * 2)


def test_the_suite_for_metering_runs(tmp_path):
    assert quick("--suites metering", tmp_path)["Metering"]


def test_the_suite_for_logs_compares_capture_on_and_off(tmp_path):
    rows = quick("--suites logs", tmp_path)["The cost of keeping logs, per step"]
    assert [row["Step"] for row in rows] == ["Silent", "Prints a line", "Logs a record"]


def test_a_soak_leaves_no_run_in_redis(tmp_path):
    assert quick("--suites soak", tmp_path)["A soak"][-1]["After"] == "they have left Redis"
