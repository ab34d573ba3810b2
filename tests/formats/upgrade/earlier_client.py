"""What a program does with the first release: `python earlier_client.py FUNCTION [ARGUMENT...]`."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import redis

import stretto
from tests.support import calls
from tests.support.waiting import wait_for

WORKFLOWS = Path(__file__).parents[1] / "v1/workflows"
SKILLS = [WORKFLOWS.with_name("skills.py"), Path(__file__).with_name("more_skills.py")]
CENT = {"steps": {"skill": "note", "with": {"value": "paid"}}}
LARGE = {"steps": {"skill": "large"}}
EVERY_SECOND = {"name": "ticking", "schedule": {"cron": "* * * * * *"}, **CENT}


def submit(client, key, workflow=None, inputs=None, **options):
    if not isinstance(workflow, dict):
        workflow = WORKFLOWS / f"{workflow or key}.yaml"
    return client.submit(workflow, inputs, key=key, **options)


def alone(value):
    return {"steps": {"skill": "alone", "with": {"value": value}}}


def started(skill):
    runs = (file.name for file in Path().glob("calls/*"))
    return sum(call.skill == skill for run in runs for call in calls.read(Path(), run))


def leave_only_in_history(client):
    submit(client, "archived", "finished", {"n": 1}).result(60)
    with redis.from_url(os.environ["STRETTO_URL"]) as ledger:
        wait_for(lambda: not ledger.zcard("stretto:runs"), "the run to leave Redis", 60)


def keep_a_worker_busy(client):
    submit(client, "finished", inputs={"n": 2}, tenant="acme").result(60)
    submit(client, "paid", CENT, tenant="thrifty").result(60)
    submit(client, "large", LARGE).result(60)
    submit(client, "chatted", "chat", {"said": "hello"}).result(60)
    with suppress(stretto.RunFailed):
        submit(client, "failed").result(60)

    trip = {"steps": {"graph": "trip", "with": {"seen": []}}, "output": "${trip.seen}"}
    for key, workflow in {"fan_out": None, "cycle": None, "nested": None, "trip": trip}.items():
        submit(client, key, workflow)
    submit(client, "alone", alone("upgrade"))
    wait_for(lambda: (started("hold"), started("alone")) == (4, 1), "five steps at work", 60)

    asleep = {"steps": [CENT["steps"], {"sleep": "1h"}, {"set": {"awake": True}}]}
    for run in (
        submit(client, "at_the_gate", alone("upgrade")),
        submit(client, "question"),
        submit(client, "osop"),
        submit(client, "chat", inputs={"said": "order tea"}),
        submit(client, "asleep", asleep | {"output": "${[note, awake]}"}),
    ):
        wait_for(lambda run=run: run.status() == "waiting", "a run to wait", 60)


def go_on_without_workers(client):
    submit(client, "in_line", "question")
    submit(client, "queued", "finished", {"n": 3}, priority=5)
    submit(client, "later", "finished", {"n": 5}, at="1h")
    submit(client, "cancelled", "finished", {"n": 4}).cancel()
    client.deploy(EVERY_SECOND)


def start_a_long_step(client):
    steps = [alone("drain")["steps"], CENT["steps"]]
    submit(client, "long", {"steps": steps})
    wait_for(lambda: started("alone"), "its first step", 60)


def meddle(client, id):
    """Each of these would change the ledger. Returns the error of each."""
    run, errors = client.get(id), []
    for attempt in (run.cancel, lambda: run.answer(1), lambda: submit(client, "large", LARGE)):
        try:
            attempt()
            errors.append(None)
        except stretto.StrettoError as error:
            errors.append(str(error))
    return errors


def submit_deployed(client, name):
    try:
        return client.submit(name).id
    except stretto.StrettoError as error:
        return str(error)


if __name__ == "__main__":
    with stretto.Client() as client:
        print(json.dumps(globals()[sys.argv[1]](client, *sys.argv[2:])))
