"""`stretto route` and `stretto eval router`."""

import json
import subprocess
import sys
from contextlib import closing
from http import HTTPStatus

import pytest

from stretto.testing import ScriptedModel
from tests.ops.command import Shell

SKILLS = '''
from stretto import skill

@skill(examples=["will it rain tomorrow"])
def weather(text: str) -> None:
    """Tell the forecast."""

@skill
def chat(text: str) -> None:
    """Small talk."""
'''
AMONG = ("-s", "skills.py", "--among", "weather", "--among", "chat")


@pytest.fixture
def stretto(tmp_path):
    with closing(Shell(tmp_path, STRETTO_EMBED_MODEL="none")) as shell:
        shell.write("skills.py", SKILLS)
        rows = [{"id": "weather", "description": "rain"}, {"id": "chat", "description": "talk"}]
        shell.write("skills.jsonl", "\n".join(map(json.dumps, rows)))
        rows = [{"text": "rain", "skill": "weather"}, {"text": "talk", "skill": "chat"}]
        shell.write(
            "queries.jsonl", "\n".join(map(json.dumps, [*rows, rows[0] | {"skill": "chat"}]))
        )
        yield shell


def test_route_shows_the_pick_the_reason_and_the_candidates(stretto):
    verdict, reason, _, header, best, *_ = stretto("route", "will it rain", *AMONG).out.splitlines()
    assert verdict.startswith("weather (semantic, confidence 0.")
    assert reason.startswith("A clear lead")
    assert header.split() == ["SKILL", "SCORE", "DESCRIPTION"] and best.startswith("weather")
    assert not (stretto.folder / ".stretto").exists()


@pytest.mark.parametrize("command", ["eval router", pytest.param("run", marks=pytest.mark.heavy)])
def test_a_model_that_cannot_be_loaded_fails_what_would_route_by_it(stretto, command):
    stretto.env["STRETTO_EMBED_MODEL"] = "./missing"
    flow = stretto.flow({"route": "will it rain", "among": ["weather", "chat"]})
    arguments, code = {
        "eval router": (["."], 2),
        "run": ([flow, "-s", "skills.py"], 1),
    }[command]
    error = stretto(*command.split(), *arguments, code=code).err
    assert "./missing" in error and 'embed_model = "none"' in error


def test_the_table_is_looked_up_by_the_text_or_the_intent(stretto):
    def pick(*arguments):
        table = ("--table", "1+1=2=chat", "--table", "sky=weather")
        decision = stretto("route", *arguments, *AMONG, *table, "--json").json
        return decision["skill"], decision["tier"]

    assert pick("1+1=2", "--router", "static") == ("chat", "static")
    assert pick("small talk", "--intent", "Sky") == ("weather", "static")
    assert pick("will it rain", "--router", "static", "--default", "chat") == ("chat", "default")


@pytest.mark.heavy
def test_feedback_lasts_for_its_tenant_until_it_is_withdrawn(stretto, redis_url):
    def skill(*more):
        return stretto("route", "umbrella?", *AMONG, "--url", redis_url, "--json", *more).json[
            "skill"
        ]

    assert skill("--teach", "weather") == skill() == "weather"
    assert skill("--tenant", "other") != "weather" != skill("--forget")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["route", " ", *AMONG], "The text is empty"),
        (["route", "rain", *AMONG, "--teach", "wether"], "Did you mean 'weather'?"),
        (["route", "rain", "--router", "static"], "Give it with --table"),
        (["route", "rain", "--router", "semantic", "--table", "a=chat"], "reads no table"),
        (["route", "rain", "--table", "chat"], "'chat' is not a row"),
        (["route", "rain", "--table", "a=chat", "--table", "a=weather"], "two skills"),
        (["route", "rain", *AMONG, "--table", "a=wether"], "Did you mean 'weather'?"),
        (["eval", "router", "skills.jsonl"], "This is not a folder"),
        (["eval", "router", ".", "--ask"], "needs a language model"),
    ],
)
def test_bad_usage_is_explained(stretto, arguments, message):
    assert message in stretto(*arguments, code=2).err
    assert not (stretto.folder / ".stretto").exists()


def test_eval_reports_without_calling_a_model(stretto):
    with ScriptedModel() as model:
        stretto.env |= model.environment
        report = stretto("eval", "router", ".", "--json").json
        assert not model.prompts
    assert report["accuracy"] == 0.6667
    assert report["latency_ms"].keys() == {"mean", "median", "p95", "max"}
    assert report["confusions"][0]["expected"] == "chat"
    assert "66.7%" in stretto("eval", "router", ".").out


@pytest.mark.heavy
def test_the_llm_router_asks_through_the_real_client(stretto):
    pick = {"skill": "chat", "confidence": 0.8, "reason": "It is idle talk."}
    command = ("route", 'talk of "rain"', *AMONG, "--router", "llm", "--json")
    with ScriptedModel(pick, *["not JSON"] * 3, HTTPStatus.UNAUTHORIZED, lambda _: pick) as model:
        stretto.env |= model.environment
        decision = stretto(*command).json
        assert decision.items() >= (pick | {"tier": "llm"}).items()
        assert r'Request: "talk of \"rain\""' in model.prompts[0]
        assert "Tell the forecast." in model.prompts[0]
        assert stretto(*command).json["reason"] == "The model's reply could not be read."
        assert "openai:scripted" in stretto(*command, code=1).err
        report = stretto("eval", "router", ".", "--router", "llm", "--json").json
        assert report["escalated"] == 1
        assert report["confusions"][0]["expected"] == "weather"


def test_python_finds_the_skills_that_the_settings_name(tmp_path):
    (tmp_path / "stretto.toml").write_text('skills = ["mine.py"]\nembed_model = "none"')
    (tmp_path / "mine.py").write_text("import stretto\n@stretto.skill\ndef rain_forecast(): ...")
    program = "import stretto; print(stretto.registry.find_by_intent('forecast', 1)[0].skill)"
    found = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert found == "rain_forecast\n"
