"""`stretto signal`, and `--key` in place of a run's ID."""

from contextlib import closing
from uuid import uuid4

import pytest
import typer.main

from stretto import InvalidInput, RunNotFound
from stretto.ops.cli.app import app
from stretto.ops.cli.exits import BadUsage
from tests.ops.command import Shell
from tests.support.api import ADMIN_KEY, serving
from tests.support.waiting import wait_for

ROOT = typer.main.get_command(app)
RECEIVE = {"receive": "x", "as": "got"}
COLLECTING = {"state": {"got": "append"}, "output": "${got}"}


@pytest.fixture
def command(cluster, capsys):
    """In this process, which saves a start for each call."""

    def call(name, *arguments):
        ROOT([name, "--url", cluster.url, *arguments], standalone_mode=False)
        return capsys.readouterr().out

    return call


def test_a_value_is_json_or_text_or_a_file(cluster, command, tmp_path):
    (saved := tmp_path / "body.json").write_text('{"a": "é"}\r\n', "utf-8-sig")
    typed = {'{"n": 5}': {"n": 5}, "two words": "two words", "007": "007", '"[x]"': "[x]", "": ""}
    typed |= {f"@{saved}": {"a": "é"}, "@@ada": "@ada", "-5": -5}
    run = cluster.submit([RECEIVE] * (len(typed) + 1), **COLLECTING)
    for text, error in (("{n: 5}", BadUsage), ("@absent.json", InvalidInput)):
        with pytest.raises(error):
            command("signal", run.id, "x", text)
    for text in typed:
        assert "has the signal 'x'" in command("signal", run.id, "x", "--", text)
    command("signal", run.id, "x")
    assert run.result(60) == [*typed.values(), None]
    assert "already ended: succeeded" in command("signal", run.id, "x")


def test_the_runs_key_and_the_signals_key_are_not_confused(cluster, command):
    run = cluster.submit([RECEIVE] * 2, key=(key := uuid4().hex), **COLLECTING)
    command("signal", "--key", key, "x", "1", "--idempotency-key", "evt")
    assert "dropped" in command("signal", run.id, "x", "2", "--idempotency-key", "evt")
    with pytest.raises(BadUsage, match="--idempotency-key"):
        command("signal", run.id, "x", "--key", key)
    command("signal", "x", "3", f"--key={key}")
    assert run.result(60) == [1, 3]


def test_every_command_that_takes_a_run_takes_its_key(cluster, command):
    steps = [{"id": "first", "skill": "work"}, {"ask": "Go?"}]
    run = cluster.submit(steps, key="o-17", tenant=(tenant := uuid4().hex))
    tried = set()

    def keyed(name, *arguments):
        tried.add(name)
        return command(name, *arguments, "--key", "o-17", "--tenant", tenant)

    with pytest.raises(RunNotFound, match="'default' has no run with the key"):
        command("status", "--key", "o-17")
    wait_for(run.questions)
    assert "Go?" in keyed("questions")
    assert all(run.id in keyed(*one) for one in (["status"], ["signal", "x"], ["cancel"]))
    wait_for(lambda: run.status().ended)
    assert run.id in keyed("retry")
    wait_for(run.questions)
    assert run.id in keyed("answer", "yes")
    assert keyed("result") == '"yes"\n'
    assert all(run.id in keyed(name) for name in ("watch", "osoplog"))
    assert "first" in keyed("steps")
    assert keyed("state").startswith("{")
    assert keyed("checkpoints", "--at", "first", "--json") == "[]\n"
    assert cluster.client.get(keyed("fork", "--at", "1").strip()).result(60) == "yes"
    assert keyed("logs", "--json").strip() in ("", "[]")
    assert f"Run {run.id} is erased." in keyed("delete", "--yes")
    assert not cluster.client.runs(key="o-17", tenant=tenant)
    for name, one in ROOT.commands.items():
        assert name in tried or "RUN" not in [param.metavar for param in one.params]


@pytest.mark.heavy
def test_the_real_command_signals_over_http(cluster, tmp_path):
    run = cluster.submit({"receive": "a/b", "schema": "integer"}, key=(key := uuid4().hex))
    with (
        serving(cluster) as api,
        closing(Shell(tmp_path, STRETTO_URL=api.url, STRETTO_API_KEY=ADMIN_KEY)) as stretto,
    ):
        assert "the signal 'a/b'" in stretto("status", "--key", key).out
        assert "does not fit" in stretto("signal", run.id, "a/b", "ten", code=2).err
        assert "NAME" in stretto("signal", "--key", key, code=2).err
        assert stretto("signal", "--key", key, "a/b", "10", "--json").json["kept"]
    assert run.result(60) == 10
