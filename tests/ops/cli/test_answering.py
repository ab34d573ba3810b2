"""Saying who answers, on the command line."""

import shlex
import subprocess

import pytest

SIGN = {"ask": "Ship?", "choices": ["yes", "no"], "approvers": ["ada", "cfo"], "quorum": 2}


@pytest.mark.heavy
def test_people_name_themselves_on_the_terminal_and_with_answer(served):
    run = served.start("run", served.flow(SIGN), stdin=subprocess.PIPE)
    run.popen.stdin.write(b"yes\nada: Yes\nada: yes\n")
    run.popen.stdin.close()
    run.wait_to_say("No input is left")
    assert all(part in run.err for part in ("Give your name", "so far by ada", "does not count"))
    id = run.err.partition("`stretto answer ")[2].split()[0]
    served("answer", id, "yes", "--by", "bo", "--role", "cfo")
    assert run.ends().json == "yes"


@pytest.mark.heavy
def test_the_command_that_it_suggests_is_quoted_for_a_shell(served):
    flow = served.flow({"each": "[1]", "do": {"ask": "Ship?"}})
    run = served.start("run", flow, stdin=subprocess.DEVNULL)
    run.wait_to_say("--question '0/each[0]/0'`")
    served(*shlex.split(run.err.split("`")[1].replace("VALUE", "yes"))[1:])
    assert run.ends().json == ["yes"]
