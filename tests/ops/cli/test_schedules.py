"""`check` and `deploy` say what a schedule means."""

import re
from datetime import datetime

import pytest

WORDS = "At 08:00 on Saturday (Europe/Paris)"


@pytest.mark.parametrize("command", ["check", pytest.param("deploy", marks=pytest.mark.heavy)])
def test_a_schedule_is_said_in_words_with_its_next_three_times(stretto, real_redis, command):
    schedule = {"cron": "TZ=Europe/Paris 0 8 * * saturday"}
    flow = stretto.flow({"set": {"a": 1}}, name="weekly", schedule=schedule)
    text = stretto(command, flow).out
    assert WORDS in text
    assert len(re.findall(r"Sat \d{4}-\d\d-\d\d 08:00:00 CES?T", text)) == 3

    report = stretto(command, flow, "--json").json
    report = report[0] if command == "deploy" else report
    times = [datetime.fromisoformat(one) for one in report["next_runs"]]
    assert report["schedule_in_words"] == WORDS
    assert [(one.date() - times[0].date()).days for one in times] == [0, 7, 14]
    assert {f"{one:%a %H:%M}" for one in times} == {"Sat 08:00"}


@pytest.mark.heavy
def test_a_schedule_is_listed_paused_triggered_and_backfilled(served):
    schedule = {"cron": "0 8 1 1 *", "timezone": "Asia/Seoul"}
    served("deploy", served.flow({"set": {"a": 1}}, name="yearly", schedule=schedule))
    assert "-01-01 08:00:00+09:00" in served("schedule", "list").out
    served("schedule", "pause", "yearly")
    assert re.search(r"yearly .* paused", served("schedule", "list").out)

    fill = ["schedule", "backfill", "yearly", "--since", "2020-01-01", "--until"]
    assert served(*fill, "2021-01-01", "--dry-run").out == "Wed 2020-01-01 08:00:00+09:00\n"
    [id] = served(*fill, "2021-01-01", "--json").json["runs"]
    assert "2020-01-01T08:00:00+09:00" in served("status", id).out
    more = served(*fill, "2023-01-01")
    assert len(more.out.splitlines()) == 2
    assert "2 of 2" in more.err and "Started 2 runs. 1 time" in more.err

    id = served("schedule", "trigger", "yearly").out.strip()
    assert f"{id} trigger" in served("schedule", "list", "yearly").out
    assert len(served("schedule", "resume", "yearly", "--json").json["next_runs"]) == 5
    assert "Did you mean 'yearly'" in served("schedule", "pause", "yaerly", code=2).err
    served("undeploy", "yearly")
