"""The judges of plans, and what your own checks need: docs/reference/planning.md."""

from stretto.skills.planning.decision import Decision, Finding, Score
from stretto.skills.planning.explorer import Explorer
from stretto.skills.planning.judging.checks import plan_check
from stretto.skills.planning.judging.findings import monitor, vet
from stretto.skills.planning.judging.reviewing import review
from stretto.skills.planning.thresholds import Thresholds
from stretto.skills.planning.work import Action, Work

__all__ = [
    "Action",
    "Decision",
    "Explorer",
    "Finding",
    "Score",
    "Thresholds",
    "Work",
    "monitor",
    "plan_check",
    "review",
    "vet",
]
