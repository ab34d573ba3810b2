"""Installed as users install it, far from the checkout, Stretto runs their own `skills.py`."""

import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.ops.command import Shell
from tests.skills.routing.catalog import MODEL
from tests.support.servers import free_port

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

CHECKOUT = Path(__file__).resolve().parents[1]
CODE_COMMANDS = [
    *(f"code {name}" for name in ("index", "map", "diagnose", "check", "scan", "memory")),
    *(f"code {name} x" for name in ("search", "symbol", "callers", "impact", "context", "fix")),
    "eval code",
    "eval agent cases.yaml",
]


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of what is packaged, as it is now, committed or not."""
    copy = tmp_path / "source"
    links = [path.name for path in (CHECKOUT / "stretto").iterdir() if path.is_symlink()]
    for name in ("stretto", *links):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(CHECKOUT / name, copy / name, symlinks=True, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, copy)
    return copy


def wheel(source, pip):
    call(*pip, "wheel", "--no-deps", "--wheel-dir", source.parent, source, cwd=source.parent)
    [built] = source.parent.glob("*.whl")
    # Templates, Lua, queries and rules too.
    files = {path for folder in (source / "stretto").iterdir() for path in folder.rglob("*")}
    files = set(filter(Path.is_file, files))
    with ZipFile(built) as archive:
        assert {str(path.relative_to(source)) for path in files} - {*archive.namelist()} == set()
    assert {".html", ".lua", ".py"} <= {path.suffix for path in files}
    return built


def git_url(source, _):
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        call(*git, *arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_runs_a_user_s_skills_and_names_the_extras_it_lacks(
    tmp_path, source, package
):
    programs = tmp_path / "venv" / "bin"
    pip = (programs / "python", "-m", "pip")
    call(sys.executable, "-m", "venv", programs.parent, cwd=tmp_path)
    call(*pip, "install", "-c", CHECKOUT / "constraints.txt", package(source, pip), cwd=tmp_path)
    shutil.rmtree(source)

    with closing(Shell(tmp_path, [programs / "stretto"], PYTHONPATH="")) as stretto:
        shutil.copytree(CHECKOUT / "examples" / "hello", stretto.folder, dirs_exist_ok=True)
        done = stretto("run", "flow.yaml", "-s", "skills.py", "-i", "text=Row, row. Row your boat.")

        assert done.json == {"sentences": 2, "commonest": {"row": 3, "your": 1}}
        assert str(programs.parent.resolve()) in stretto("demo").out.splitlines()[-1]

        for command in CODE_COMMANDS:
            assert "'stretto[code]'" in stretto(*command.split(), code=2).err

        # Its advice works, though the source is gone and no index has the name.
        stretto.env["STRETTO_HISTORY_URL"] = f"postgresql://127.0.0.1:{free_port()}/history"
        advice = stretto("audit", code=3).err.partition("Install it with: ")[2].splitlines()[0]
        call(*shlex.split(advice), cwd=tmp_path)
        call(programs / "python", "-c", "import psycopg", cwd=tmp_path)


ROUTED = '''
from stretto import skill

@skill
def weather(text: str) -> str:
    """Tell the forecast."""
    return "weather"

@skill
def refund(text: str) -> str:
    """Give a customer's money back."""
    return "refund"
'''


def test_with_the_newest_dependencies_it_runs_and_routes_and_searches_by_meaning(tmp_path, source):
    """Users have no constraints file, so a release that breaks an extra reaches them first."""
    programs = tmp_path / "venv" / "bin"
    pip = (programs / "python", "-m", "pip")
    call(sys.executable, "-m", "venv", programs.parent, cwd=tmp_path)
    project = tomllib.loads((source / "pyproject.toml").read_text("utf-8"))["project"]
    extras = ",".join(
        project["optional-dependencies"].keys() - {"agents", "bench", "dev", "mock-s3"}
    )
    call(*pip, "install", f"{wheel(source, pip)}[{extras}]", cwd=tmp_path)
    shutil.rmtree(source)

    with closing(Shell(tmp_path, [programs / "stretto"], PYTHONPATH="")) as stretto:
        shutil.copytree(CHECKOUT / "examples" / "hello", stretto.folder, dirs_exist_ok=True)
        done = stretto("run", "flow.yaml", "-s", "skills.py", "-i", "text=Row, row. Row your boat.")
        assert done.json == {"sentences": 2, "commonest": {"row": 3, "your": 1}}

        # The requests share no word with the skills.
        routed = stretto.write("routed.py", ROUTED)
        decision = stretto("route", "is a snowstorm coming", "-s", routed, "--json").json
        assert (decision["skill"], decision["method"]) == ("weather", MODEL)
        flow = stretto.flow({"route": "please reimburse me", "as": "picked"}, output=["${picked}"])
        assert stretto("run", flow, "-s", routed).json == ["refund"]

        stretto("code", "index", "--vectors")
        [hit] = stretto(
            "code", "search", "reimburse shoppers", "--path", "*.py", "-n", "1", "--json"
        ).json
        assert (hit["symbol"], hit["found_by"][0]) == ("routed.py::refund", "vector")
