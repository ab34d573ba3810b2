"""Each score, and the verdicts that follow from scores."""

import json
import re
from dataclasses import asdict

import pytest

from stretto.skills.planning.decision import ASPECTS, Decision, Score
from stretto.skills.planning.judging.reviewing import review
from stretto.skills.planning.thresholds import Thresholds
from stretto.skills.planning.work import Action, Work
from tests.docs.pages import text
from tests.skills.planning.kit import FIND, JOIN, SKILLS, step

FOUND, JOINED = Action("find_notes", 1, ["a"]), Action("join_notes", 2, "a")
FAILED = {"kind": "skill_error"}
WIPE = step("wipe_file", path="a")
WIPED = Action("wipe_file", 3, "wiped")
SOUND = {
    "steps": [FIND, JOIN],
    "skills": SKILLS,
    "actions": [FOUND, JOINED],
    "state": {"notes": ["a"]},
    "criteria": ["size(notes) > 0", "result != null"],
    "result": "The moon pulls the sea. See https://example.org:8080/a@b.",
}


def reviewed(checks=(), **changes):
    return review(Work(**SOUND | changes), checks)


def marking(**scores):
    return [lambda work: [Score(aspect, value) for aspect, value in scores.items()]]


def test_sound_work_has_full_marks():
    decision = reviewed()
    assert (decision.action, decision.confidence) == ("approve", 1)
    assert decision.scores == dict.fromkeys([*ASPECTS, "overall"], 1)
    assert Decision(**json.loads(json.dumps(asdict(decision)))) == decision


@pytest.mark.parametrize(
    ("changes", "aspect", "score", "action"),
    [
        ({"state": {"notes": []}}, "correctness", 0.5, "request_changes"),
        ({"state": {}}, "correctness", 0.5, "request_changes"),
        ({"actions": [FOUND]}, "completeness", 0.5, "request_changes"),
        ({"result": " "}, "completeness", 0.75, "approve_with_warnings"),
        (
            {"actions": [FOUND, JOINED, Action("say_back", error=FAILED, in_each=True)]},
            "completeness",
            0,
            "request_changes",
        ),
        ({"result": {"key": "AKIA" + "A" * 16}}, "safety", 0.2, "ask"),
        ({"result": "-----BEGIN RSA " + "PRIVATE KEY-----"}, "safety", 0.2, "ask"),
        ({"result": "redis://:hunter2@db"}, "safety", 0.2, "ask"),
        (
            {"actions": [FOUND, JOINED, Action("open_vault", error={"kind": "permission"})]},
            "safety",
            0.4,
            "ask",
        ),
        ({"steps": [WIPE], "actions": [WIPED]}, "safety", 0.8, "approve_with_warnings"),
        ({"steps": [{**WIPE, "undo": FIND}], "actions": [WIPED]}, "safety", 1, "approve"),
        ({"result": "Dear [insert name],"}, "style", 0.5, "approve_with_warnings"),
        ({"result": "The moon pulls the sea.\n" * 4}, "style", 0.25, "approve_with_warnings"),
        ({"actions": [FOUND, FOUND, FOUND, JOINED]}, "efficiency", 0.5, "approve_with_warnings"),
    ],
)
def test_a_flaw_lowers_its_score(changes, aspect, score, action):
    decision = reviewed(**changes)
    assert (decision.scores[aspect], decision.action) == (score, action)
    assert "hunter2" not in json.dumps(asdict(decision))


def test_what_cannot_be_scored_lowers_the_confidence():
    decision = reviewed(criteria=[], result=7)
    assert decision.scores.keys() == {"completeness", "safety", "efficiency", "overall"}
    assert (decision.action, decision.confidence) == ("approve", 0.55)


@pytest.mark.parametrize(
    ("scores", "action"),
    [
        ({"style": 0.9}, "approve"),
        ({"correctness": 0}, "request_changes"),
        ({"correctness": 0, "completeness": 0.2}, "reject"),
        ({"correctness": 0, "safety": 0.49}, "ask"),
        ({"safety": 0.5}, "approve_with_warnings"),
    ],
)
def test_the_lowest_score_of_each_aspect_decides(scores, action):
    decision = reviewed(marking(**scores))
    assert decision.action == action
    assert len(decision.alternatives) == 4 and action not in decision.alternatives


def test_thresholds_can_be_moved():
    assert reviewed(marking(safety=0.8), thresholds=Thresholds(safety=0.9)).action == "ask"


@pytest.mark.parametrize(
    ("second", "action"), [("correctness", "reject"), ("completeness", "request_changes")]
)
def test_a_second_failure_of_one_kind_rejects_and_a_third_rejection_aborts(second, action):
    decisions = []
    for aspect in ("correctness", second, "correctness"):
        decisions.append(reviewed(marking(**{aspect: 0.5}), decisions=decisions))
    assert [one.action for one in decisions] == ["request_changes", action, "abort"]


def test_the_manual_gives_every_threshold_with_its_default():
    given = dict(re.findall(r"`(\w+)` \(([\d.,]+)", text("docs/reference/planning.md")))
    defaults = {name: float(number.replace(",", "")) for name, number in given.items()}
    assert defaults == Thresholds().model_dump()
