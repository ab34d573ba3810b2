"""Loading users' modules and packs. A case that imports any has a process of its own."""

import subprocess
import sys

import pytest

from stretto import InvalidSkill
from stretto.skills import loading
from tests.support.cluster import clean_environment

PROGRAM = """
import sys
from stretto import InvalidSkill
from stretto.skills.loading import load
try:
    registry = load(sys.argv[1:])
    print({name: one.description for name, one in registry.catalog.skills.items()
           if not one.built_in})
except InvalidSkill as error:
    print(error)
"""


def declares(name, description=""):
    return f"import stretto\n@stretto.skill\ndef {name}():\n    {description!r}\n"


@pytest.fixture
def load(tmp_path):
    def run(files, *sources):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        environment = clean_environment(PYTHONPATH=str(tmp_path / "site"))
        command = [sys.executable, "-P", "-c", PROGRAM, *sources]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return run


def test_files_of_one_name_and_modules_load_together_and_each_only_once(load):
    files = {
        "a/skills.py": "import helper\n" + declares("one"),
        "a/helper.py": declares("two"),
        "b/skills.py": b"\xef\xbb\xbf" + declares("three").replace("\n", "\r\n").encode(),
        "app/more.py": declares("four"),
    }
    loaded = load(files, "a/skills.py", "b/skills.py", "app.more", "a/helper.py", "./a/skills.py")
    assert loaded == str(dict.fromkeys(["two", "one", "three", "four"], ""))


def test_a_pack_loads_by_entry_point_and_a_users_skill_replaces_its_own(load):
    files = {
        "site/pack.py": declares("kept", "pack") + declares("replaced", "pack"),
        "site/pack-1.dist-info/METADATA": "Name: pack\nVersion: 1\n",
        "site/pack-1.dist-info/entry_points.txt": "[stretto.packs]\npack = pack\n",
        "mine.py": declares("replaced", "mine"),
    }
    assert load(files, "mine.py") == str({"kept": "pack", "replaced": "mine"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (declares("twin") * 2, "mine.py:6: there is already a skill named 'twin'"),
        ("def broken(:\n", "mine.py:1: invalid syntax"),
        ("\nimport absent\n", "mine.py:2: importing mine.py raised ModuleNotFoundError"),
        ("# café".encode("utf-16"), "Save the file as UTF-8"),
        ("x = 'café'".encode("cp1252"), "Save the file as UTF-8"),
        ("raise SystemExit\n", "mine.py:1: importing mine.py raised SystemExit"),
        (declares("f").replace("()", "(x: 'Absent')"), "name 'Absent' is not defined"),
        (declares("f").replace("()", "(x: type(iter([])))"), "not a type that JSON can fill"),
        (declares("f").replace("()", "(x, /)"), "'x' is positional-only"),
    ],
)
def test_a_broken_module_is_explained_in_one_line(load, text, message):
    [line] = load({"mine.py": text}, "mine.py").splitlines()
    assert message in line


@pytest.mark.parametrize("source", ["absent.py", "absent.module"])
def test_a_missing_source_is_named(load, source):
    assert load({}, source).startswith(f"{source}: ")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (".", "'.' is neither a .py file nor a module name. Give one"),
        ("./skills", "Did you mean './skills.py'"),
        ("skill.py", "no such file. Did you mean 'skills.py'"),
    ],
)
def test_a_slip_in_a_sources_name_is_explained(tmp_path, monkeypatch, source, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "skills.py").touch()
    with pytest.raises(InvalidSkill, match=message):
        loading.load([source])
