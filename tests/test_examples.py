"""The examples do what their comments say."""

import json
import shlex
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from stretto import Client
from stretto.testing import ScriptedModel
from tests.ops.command import Shell
from tests.support.servers import require_redis

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def stretto(tmp_path):
    with closing(Shell(tmp_path)) as shell:
        yield shell


def enter(stretto, example):
    """Copy an example, and return the arguments of the command on its first line."""
    shutil.copytree(EXAMPLES / example, stretto.folder, dirs_exist_ok=True)
    first_line = (stretto.folder / "flow.yaml").read_text().partition("\n")[0]
    return shlex.split(first_line.removeprefix("# stretto"))


def test_hello_counts_words(stretto):
    assert stretto(*enter(stretto, "hello")).json == {
        "sentences": 2,
        "commonest": {"to": 3, "be": 2},
    }


@pytest.mark.heavy
def test_hello_counts_words_as_a_function_too(stretto):
    enter(stretto, "hello")
    ended = stretto("run", "skills.py:commonest", "-i", "text=To be or not to be. To sleep.")
    assert ended.json == {"to": 3, "be": 2}


@pytest.mark.heavy
def test_booking_releases_its_seats_unless_it_is_paid_and_within_budget(stretto, redis_url):
    command = enter(stretto, "booking")
    stretto.env["STRETTO_URL"] = redis_url
    stretto.start("worker", "-s", "skills.py").wait_to_say("ready")

    def book(seats, card="4242424242424242"):
        inputs = ("-i", f"seats={json.dumps(seats)}", "-i", f"card={card}")
        return stretto("run", "flow.yaml", *inputs).json

    assert book(["A1", "A2"], "1234")["message"] == "The card's number is not valid."
    assert book([f"A{number}" for number in range(1, 7)])["cause"] == "quota"
    assert stretto(*command).json == {
        "booked": True,
        "tickets": ["Ticket for A1", "Ticket for A2"],
        "paid_with": "card ending in 4242",
        "cost": 0.04,
    }
    assert book(["A2"])["message"] == "Seat A2 is taken."


@pytest.mark.heavy
def test_booking_sells_a_seat_once_however_many_want_it_at_the_same_moment(stretto, redis_url):
    enter(stretto, "booking")
    stretto.env["STRETTO_URL"] = redis_url
    stretto.start("worker", "-s", "skills.py", "--pool", "default").wait_to_say("ready")
    with Client(redis_url) as client, ThreadPoolExecutor(4) as buyers:

        def book(seat):
            inputs = {"seats": [seat], "card": "4242424242424242"}
            return client.submit(stretto.folder / "flow.yaml", inputs).result(60)

        for seat in (f"B{number}" for number in range(25)):
            answers = Counter(one.get("message") for one in buyers.map(book, [seat] * 4))
            assert answers == {None: 1, f"Seat {seat} is taken.": 3}


def typing(stretto, text, *arguments, code=0):
    process = stretto.start(*arguments, stdin=subprocess.PIPE)
    process.popen.communicate(text.encode(), 120)
    return process.ends(code)


@pytest.mark.heavy
def test_a_conversation_is_remembered_between_runs_until_it_is_forgotten(stretto):
    require_redis()
    *command, introduction = enter(stretto, "conversation")
    assert stretto(*command, introduction).json == "Noted. That makes 1 from you."
    assert stretto(*command, "text=What is my name?").json == "Your name is Ada."
    assert typing(stretto, "yes\n", *command, "text=Forget me").json == "It is forgotten."
    history = stretto("checkpoints", "--thread", "user-ada", "--json").json
    assert [one["content"] for one in history[-1]["state"]["messages"]] == ["It is forgotten."]


@pytest.mark.heavy
def test_an_order_is_undone_and_then_retried_without_asking_again(stretto, redis_url):
    command = enter(stretto, "order")
    stretto.env["STRETTO_URL"] = redis_url
    stretto.start("worker", "-s", "skills.py").wait_to_say("ready")
    books = stretto.flow({"skill": "books"})
    stretto.write("strike", "")
    assert "on strike" in typing(stretto, "accept\n", *command, code=1).err
    [failed] = stretto("runs", "--json").json
    assert stretto("run", books).json == []
    (stretto.folder / "strike").unlink()
    stretto("retry", failed["id"])
    assert stretto("result", failed["id"]).json["parcel"] == "lamp for ada"
    assert stretto("run", books).json == ["charged: ada, 250", "reserved: lamp"]


@pytest.mark.heavy
def test_hello_passes_its_golden_cases(stretto):
    enter(stretto, "hello")
    cases = EXAMPLES / "hello/cases.yaml"
    assert stretto("eval", "workflow", cases, "-s", "skills.py").out.startswith("ok ")


@pytest.mark.heavy
def test_a_scan_collects_its_stages_and_their_latencies(stretto):
    command, stages = enter(stretto, "scan"), ["vision", "rule", "answer", "reward"]
    with ScriptedModel({"thing": "bottle", "material": "glass"}, "In the green bin.") as model:
        stretto.env |= model.environment
        result = stretto(*command).json
    assert (result["answer"], result["points"]) == ("In the green bin.", 10)
    assert result["history"] == list(result["latencies"]) == stages
    assert "Its bin is: green." in model.prompts[1]
