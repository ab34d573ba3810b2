"""`stretto.local`."""

import os
import signal
from pathlib import Path

import psutil
import pytest

import stretto
from stretto.ops.local import redis as private
from tests.support.servers import require_redis

FLOW = {"steps": [{"skill": "shout"}, {"skill": "whisper"}]}
SKILLS = """
import stretto

@stretto.skill
def shout(text: str):
    print("noise")
    return text.upper() + "{mark}"

@stretto.skill
async def whisper(shout: str):
    return shout.lower()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, mark in (("skills.py", "!"), ("others.py", "?")):
        (tmp_path / name).write_text(SKILLS.format(mark=mark))
    before = set(psutil.Process().children(recursive=True))
    yield tmp_path
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.heavy
def test_runs_survive_a_restart_and_what_skills_print_stays_off_standard_output(capfd):
    require_redis()
    with stretto.local(skills=["skills.py"]) as client:
        assert client.submit(FLOW, {"text": "Hi"}).result(60) == "hi!"
        sleeper = client.submit({"steps": [{"sleep": 2}, *FLOW["steps"]]}, {"text": "Later"})
    with stretto.local(skills="skills.py") as client:
        assert client.get(sleeper.id).result(60) == "later!"
    assert capfd.readouterr().out == ""


@pytest.mark.heavy
def test_two_in_one_folder_do_not_take_each_others_steps():
    with stretto.local(["skills.py"]) as one, stretto.local(["others.py"]) as two:
        runs = [client.submit(FLOW, {"text": ""}) for client in (one, two) * 5]
        assert [run.result(60) for run in runs] == ["!", "?"] * 5


def test_without_a_server_it_says_so_and_works_but_takes_no_key(monkeypatch, capfd):
    monkeypatch.setattr(private, "server_binary", lambda: None)
    with stretto.local(["skills.py"]) as client:
        assert client.submit(FLOW, {"text": "Hi"}).result(60) == "hi!"
        with stretto.Client() as in_folder, stretto.Client(client.url) as joined:
            for one in (client, in_folder, joined):
                with pytest.raises(stretto.InvalidInput, match="Cannot keep the run's key"):
                    one.submit(FLOW, {"text": "Hi"}, key="order-17")
        assert len(client.runs()) == 1
    assert "will not survive a restart" in capfd.readouterr().err


def test_workers_that_cannot_start_are_reported(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    Path("celery.py").write_text("raise SystemExit")
    with pytest.raises(stretto.InvalidSkill, match="ended before they were ready"):
        stretto.local(["skills.py"]).__enter__()


def test_an_interrupt_while_workers_start_leaves_no_traceback(folder, capfd):
    interrupt = f"import os, time; os.kill({os.getpid()}, {signal.SIGUSR1}); time.sleep(0.3)"
    (folder / "slow.py").write_text(interrupt)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            stretto.local(["slow.py"]).__enter__()
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert "Traceback" not in capfd.readouterr().err


def test_a_broken_module_is_reported(folder):
    (folder / "skills.py").write_text("1 / 0")
    with pytest.raises(stretto.InvalidSkill, match=r"skills\.py:1: .*ZeroDivisionError"):
        stretto.local(["skills.py"]).__enter__()


@pytest.mark.heavy
def test_an_erased_run_is_in_no_file_of_the_folder(folder):
    require_redis()

    def holders():
        files = (one for one in (folder / ".stretto").rglob("*") if one.is_file())
        return [one.name for one in files if b"sesame" in one.read_bytes()]

    with stretto.local("skills.py") as client:
        run = client.submit(FLOW, {"text": "open sesame"}, key="sesame")
        run.result(60)
        assert holders()
        assert run.delete()
    assert not holders()
