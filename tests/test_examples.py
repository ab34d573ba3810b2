"""The examples do what their comments say."""

import json
import shlex
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from tests.ops.command import Shell

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def stretto(tmp_path):
    with closing(Shell(tmp_path)) as shell:
        yield shell


def enter(stretto, example):
    """Copy an example, and return the arguments of the command on its first line."""
    for name in ("flow.yaml", "skills.py"):
        shutil.copy(EXAMPLES / example / name, stretto.folder)
    first_line = (stretto.folder / "flow.yaml").read_text().partition("\n")[0]
    return shlex.split(first_line.removeprefix("# stretto"))


def test_hello_counts_words(stretto):
    assert stretto(*enter(stretto, "hello")).json == {
        "sentences": 2,
        "commonest": {"to": 3, "be": 2},
    }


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
