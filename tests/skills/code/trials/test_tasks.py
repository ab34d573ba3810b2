import csv
import gzip
import json
from importlib import import_module
from importlib.util import find_spec

import pytest

from stretto import StrettoError
from stretto.ops.evaluation.rows import data_files, read_rows
from stretto.skills.code.trials.layouts.reading import choose
from tests.docs.pages import blocks
from tests.skills.code.trials.samples import HUMANEVAL, LOCAL, swe_bench, task
from tests.support.servers import require


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_lists(rows):
    keys = ("FAIL_TO_PASS", "PASS_TO_PASS")
    return [row | {key: json.loads(row[key]) for key in keys} for row in rows]


def write_csv(file, rows, title="", delimiter=","):
    with file.open("w", newline="") as stream:
        stream.write(title)
        writer = csv.DictWriter(stream, ["", *rows[0]], delimiter=delimiter)
        writer.writeheader()
        writer.writerows({"": 0} | row for row in as_lists(rows))


def from_pyarrow(module="pyarrow"):
    require("pyarrow", find_spec("pyarrow"))
    return import_module(module)


def write_parquet(file, rows):
    from_pyarrow("pyarrow.parquet").write_table(from_pyarrow().Table.from_pylist(rows), file)


def write_arrow(file, rows):
    pyarrow = from_pyarrow()
    table = pyarrow.Table.from_pylist(as_lists(rows))
    with pyarrow.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    (file.parent / "state.json").write_text("{}")


def as_json(shape):
    return lambda file, rows: file.write_text(json.dumps(shape(rows), indent=2))


SAVED = {
    "lines.jsonl": lambda file, rows: file.write_text(lines(rows)),
    "lines.json": lambda file, rows: file.write_text(lines(rows), "utf-16"),
    "lines.jsonl.gz": lambda file, rows: file.write_bytes(gzip.compress(lines(rows).encode())),
    "list.json": as_json(as_lists),
    "by-id.json": as_json(lambda rows: {row["instance_id"]: row for row in rows}),
    "viewer.json": as_json(lambda rows: {"features": [], "rows": [{"row": r} for r in rows]}),
    "columns.json": as_json(lambda rows: {k: dict(enumerate(r[k] for r in rows)) for k in rows[0]}),
    "list.yaml": as_json(lambda rows: {"tasks": rows}),
    "table.csv": write_csv,
    "excel.csv": lambda file, rows: write_csv(file, rows, "Tasks, March\r\n;;\r\n", ";"),
    "test.parquet": write_parquet,
    "data.arrow": write_arrow,
}


def heavy_if_columnar(names):
    heavy = [pytest.mark.heavy]
    return [pytest.param(one, marks=heavy * one.endswith((".parquet", ".arrow"))) for one in names]


@pytest.fixture(scope="module")
def row(tmp_path_factory):
    return swe_bench(tmp_path_factory.mktemp("clones"))[1]


@pytest.mark.parametrize("name", heavy_if_columnar(SAVED))
def test_swe_bench_is_read_however_it_was_saved(tmp_path, row, name):
    SAVED[name](tmp_path / name, [row, row | {"instance_id": "acme__calc-8"}])
    [file] = data_files(tmp_path)
    first, second = (task(one, tmp_path) for _, one in read_rows(file))
    assert (first.id, second.id) == ("acme__calc-7", "acme__calc-8")
    assert first.must_pass == ["tests/test_calc.py::test_add[2"]
    assert first.must_keep == ["tests/test_calc.py::test_zero"]
    assert first.hidden.diff == row["test_patch"]
    assert "minus" not in first.text


@pytest.mark.parametrize(
    "name", heavy_if_columnar(["x.jsonl", "x.yaml", "x.gz", "x.parquet", "x.arrow"])
)
def test_a_broken_file_is_named(tmp_path, name):
    if name.endswith((".parquet", ".arrow")):
        from_pyarrow()
    (tmp_path / name).write_text('{"id": ')
    with pytest.raises(StrettoError, match=name):
        list(read_rows(tmp_path / name))


def test_the_manuals_task_is_read(tmp_path):
    (file := tmp_path / "tasks.yaml").write_text(
        *blocks("docs/code/how-to/measure-the-agent.md", "yaml")
    )
    [read] = (task(row, tmp_path) for _, row in read_rows(file))
    assert (read.start.paths, read.command[-1]) == (["calc.py"], "test_calc.py")


def test_a_missing_clone_is_not_fetched_and_the_command_for_it_is_given(tmp_path, row):
    assert "git clone https://github.com/acme/calc" in task(row, tmp_path, tmp_path).missing
    (tmp_path / "calc" / ".git").mkdir(parents=True)
    assert task(row, tmp_path, tmp_path).source == tmp_path / "calc"


def test_djangos_tests_go_through_its_own_runner(tmp_path, row):
    paths = ("tests/admin_views/test_forms.py", "tests/admin_views/page.html")
    diff = "".join(f"diff --git a/{path} b/{path}\n" for path in paths)
    command = task(row | {"repo": "django/django", "test_patch": diff}, tmp_path).command
    assert (command[1], command[-1]) == ("tests/runtests.py", "admin_views.test_forms")


def test_a_local_task_may_keep_its_parts_in_files_beside_it(tmp_path):
    (tmp_path / "hidden" / "tests").mkdir(parents=True)
    (tmp_path / "hidden" / "tests" / "test_it.py").write_text("assert 0")
    (tmp_path / "fix.diff").write_text("--- a/calc.py\n+++ b/calc.py\n@@ -1 +1 @@\n-a\n+b\n")
    read = task(LOCAL | {"id": 12, "hidden": "hidden", "solution": "fix.diff"}, tmp_path)
    assert read.id == "12"
    assert read.hidden.files == {"tests/test_it.py": b"assert 0"}
    assert read.solution.paths == ["calc.py"]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"question": "Why?"}, "not a task"),
        (LOCAL | {"hiden": {}}, "hiden: Extra inputs"),
        (LOCAL | {"files": {}}, "no code"),
        (LOCAL | {"hidden": {}}, "Nothing judges"),
        (LOCAL | {"hidden": "absent"}, "hidden: there is no"),
        (LOCAL | {"solution": "Just\nfix it"}, "not a diff"),
        (LOCAL | {"repo": "https://example.org/calc.git"}, "not a folder"),
        (LOCAL | {"files": {"../calc.py": ""}}, "not a path inside"),
        (LOCAL | {"files": {".git/config": ""}}, "not a path inside"),
        ({"instance_id": "a", "model_patch": ""}, "SWE-bench.*base_commit: Field required"),
        (HUMANEVAL | {"entry_point": "a b"}, "HumanEval.*entry_point"),
    ],
)
def test_a_wrong_task_is_refused_with_its_place(tmp_path, wrong, message):
    with pytest.raises(StrettoError, match=f"^tasks.yaml:3: .*{message}"):
        task(wrong, tmp_path)


def test_tasks_are_chosen_by_pattern_and_number(tmp_path):
    placed = [(id, task(LOCAL | {"id": id}, tmp_path)) for id in ("a1", "a2", "b[1]", "a3")]
    assert [one.id for one in choose(placed, ["b[1]", "a*"], 3)] == ["a1", "a2", "b[1]"]
    with pytest.raises(StrettoError, match="No task's ID matches 'c'"):
        choose(placed, ["c"], None)
    with pytest.raises(StrettoError, match="is also at"):
        choose(placed * 2, [], None)
