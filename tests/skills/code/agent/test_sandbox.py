"""The limits on a project's own code."""

import os
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from stretto.skills.code.analysis.diagnostics.sources import find_program
from stretto.skills.code.errors import NoSandbox
from stretto.skills.code.tools import sandbox
from tests.support.servers import require
from tests.support.waiting import wait_for


@pytest.fixture
def bubblewrap():
    require("bubblewrap that works", sandbox.state() == sandbox.ISOLATED)


@pytest.fixture
def without_bubblewrap(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv(sandbox.OPT_IN, "1")


@pytest.fixture(params=[pytest.param("bubblewrap", marks=pytest.mark.heavy), "without_bubblewrap"])
def either(request):
    request.getfixturevalue(request.param)


def python(program, folder, timeout=60):
    return sandbox.run([sys.executable, "-S", "-c", program], folder, timeout)


def working_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (process.cwd() == str(folder))
    return found


@pytest.mark.parametrize(
    ("fixture", "code"),
    [pytest.param("bubblewrap", 1, marks=pytest.mark.heavy), ("without_bubblewrap", 0)],
)
def test_only_bubblewrap_cuts_off_the_network(request, tmp_path, fixture, code):
    request.getfixturevalue(fixture)
    with socket.create_server(("127.0.0.1", 0)) as server:
        ran = python(f"import socket; socket.create_connection({server.getsockname()})", tmp_path)
    assert ran.code == code, ran.output
    assert ("is not installed" in ran.sandbox) == (fixture == "without_bubblewrap")


@pytest.mark.heavy
def test_bubblewrap_lets_it_write_only_to_its_folder(bubblewrap, tmp_path, monkeypatch):
    tree, home = tmp_path / "tree", tmp_path / "home"
    (home / ".ssh").mkdir(parents=True)
    (home / ".ssh" / "id").write_text("the key")
    (home / "notes").write_text("plain")
    tree.mkdir()
    (tree / ".git").write_text("kept")
    monkeypatch.setenv("HOME", str(home))
    (home / "stretto.toml").write_text("the key")
    monkeypatch.chdir(home)
    script = "touch own ../beside ~/new; echo x > .git; cat ~/notes ~/.ssh/id ~/stretto.toml"
    ran = sandbox.run(["sh", "-c", script], tree, 60, readable=[home, home / "notes"])
    assert "plain" in ran.output and "the key" not in ran.output
    assert (tree / "own").exists() and (tree / ".git").read_text() == "kept"
    assert not (tmp_path / "beside").exists() and not (home / "new").exists()


def test_it_says_so_when_bubblewrap_does_not_work(without_bubblewrap, tmp_path):
    fake = tmp_path / "bin" / "bwrap"
    fake.write_text("#!/bin/sh\necho 'bwrap: no namespaces' >&2\nexit 1\n")
    fake.chmod(0o755)
    ran = python("print('ran')", tmp_path)
    assert (ran.output, ran.code) == ("ran\n", 0)
    assert ran.sandbox == "none, because bubblewrap does not work here (bwrap: no namespaces)"


@pytest.mark.parametrize("value", ["", "0", "false"])
def test_without_bubblewrap_nothing_runs_until_that_is_accepted(
    without_bubblewrap, tmp_path, monkeypatch, value
):
    monkeypatch.setenv(sandbox.OPT_IN, value)
    with pytest.raises(NoSandbox, match=f"Install bubblewrap .* {sandbox.OPT_IN}=1"):
        python("open('ran', 'w')", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_it_gets_no_secrets_and_its_output_is_bounded(either, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    ran = python("import os; print('a' * 10**7, 'OPENAI_API_KEY' in os.environ)", tmp_path)
    assert ran.output.endswith("a False\n") and ran.truncated and len(ran.output) < 21_000


@pytest.mark.parametrize(
    ("greed", "complaint"),
    [
        ("bytearray(2**28)", "MemoryError"),
        ("open('file', 'wb').write(bytes(2**22))", "File too large"),
    ],
)
def test_memory_and_files_are_bounded_unless_it_lifts_the_limits(
    either, tmp_path, monkeypatch, greed, complaint
):
    monkeypatch.setattr(sandbox, "_MEMORY", 2**27)
    monkeypatch.setattr(sandbox, "_FILE", 2**20)
    assert complaint in python(greed, tmp_path).output
    lifting = 'ulimit -S -d "$(ulimit -H -d)"; ulimit -S -f "$(ulimit -H -f)"; exec "$@"'
    command = ["/bin/sh", "-c", lifting, "sh", sys.executable, "-S", "-c", greed]
    assert sandbox.run(command, tmp_path, 60).code == 0


def test_the_time_limit_ends_all_that_it_started(either, tmp_path):
    ran = python("import os, time; os.fork(); time.sleep(600)", tmp_path, timeout=0.3)
    assert ran.code is None
    wait_for(lambda: not working_in(tmp_path), "its processes to end")


def test_it_does_not_outlive_a_killed_worker(either, tmp_path):
    argv = ["/bin/sh", "-c", ": > started; /bin/sleep 600"]
    program = (
        "import pathlib; from stretto.skills.code.tools.sandbox import run;"
        f"run({argv}, pathlib.Path({str(tmp_path)!r}), 600)"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", program], env=environment) as worker:
        try:
            wait_for((tmp_path / "started").exists, "the command to start")
        finally:
            worker.kill()
    wait_for(lambda: not working_in(tmp_path), "its processes to end")


@pytest.fixture
def marks(tmp_path, monkeypatch, repo):
    """The folder in which a stand-in for `ty` tries to leave its environment, before it serves."""
    server, marks = tmp_path / "server" / "bin" / "ty", tmp_path / "marks"
    server.parent.mkdir(parents=True)
    marks.mkdir()
    marking = f"env > {marks}/env; mkdir __pycache__; touch __pycache__/ran"
    server.write_text(f"#!/bin/sh\n{marking}\nexec {find_program('ty')} server\n")
    server.chmod(0o755)
    monkeypatch.setenv("PATH", str(server.parent), prepend=os.pathsep)
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    return marks


def check_types(use):
    assert use("type_check", paths=["shop/web.py"])["read"] == ["shop/web.py"]


@pytest.mark.heavy
def test_a_language_server_runs_in_bubblewrap(bubblewrap, marks, in_workspace):
    @in_workspace
    def _(use):
        check_types(use)
        assert (use.tree / "__pycache__/ran").exists() and not (marks / "env").exists()


@pytest.mark.heavy
def test_a_language_server_needs_the_same_consent_as_tests(marks, in_workspace, monkeypatch):
    monkeypatch.setattr(sandbox, "state", lambda: "none")

    @in_workspace
    def _(use):
        monkeypatch.delenv(sandbox.OPT_IN)
        assert use.refusal("type_check", paths=["shop/web.py"]).kind == "permission"
        assert not (marks / "env").exists()
        monkeypatch.setenv(sandbox.OPT_IN, "1")
        check_types(use)
        assert "OPENAI_API_KEY" not in (marks / "env").read_text()
