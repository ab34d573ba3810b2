"""Finds the question that an answer is for, and gives it to the ledger."""

from collections import Counter
from contextlib import suppress
from typing import Any

from stretto.compose.answers import answer_fault
from stretto.compose.hints import nearest
from stretto.compose.nodes import Ask, GraphStep, Plan
from stretto.engine.client.views import Question, moment
from stretto.engine.errors import InvalidAnswer
from stretto.engine.ledger import questions
from stretto.engine.ledger.connection import Ledger
from stretto.engine.ledger.questions import Asking
from stretto.engine.services import Services
from stretto.engine.steps.outline import Outline
from stretto.engine.steps.positions import step_of

_LISTED = 5


def open_questions(ledger: Ledger, run: str) -> list[Question]:
    found = questions.open_in(ledger, run)
    uses = Counter(name for one in found for name in set(one.asking.names))
    return [
        Question(
            id=next((name for name in asking.names if uses[name] == 1), asking.path),
            step=asking.path,
            text=asking.text,
            choices=asking.choices,
            schema=asking.schema,
            details=asking.details,
            asked_at=moment(asked),
            until=moment(closes) if closes else None,
        )
        for asking, asked, closes in found
    ]


def answer(services: Services, outline: Outline, value: Any, name: str | None) -> bool:
    """Whether the JSON value counted. Raises `InvalidAnswer`."""
    run, store = outline.id, services.values(outline.header.family).store
    question = find_open(services.ledger, run, name)
    if question is None:
        if name is None:
            raise InvalidAnswer(
                f"Run {run} has no open question. To answer ahead of time, name the question."
            )
        if expected := find_written(outline, name):
            _check(value, expected)
        reply = services.ledger.change("answer_early", run=run, name=name, answer=store(value))
        if reply.get("ended"):
            raise InvalidAnswer(f"Run {run} has ended without asking {name!r}.")
        # If it has been asked, that was either just now, or it has had its answer.
        if not reply.get("asked") or not (question := find_open(services.ledger, run, name)):
            return bool(reply.get("counted"))
    _check(value, question)
    return "counted" in services.act("answer", run=run, path=question.path, answer=store(value))


def find_open(ledger: Ledger, run: str, name: str | None) -> Asking | None:
    asked = [one.asking for one in questions.open_in(ledger, run)]
    found = [one for one in asked if name is None or name in one.names]
    found = [one for one in asked if name == one.path] or found
    if len(found) > 1:
        ids = [one.id for one in open_questions(ledger, run) if one.step in {q.path for q in found}]
        listed = ", ".join(ids[:_LISTED]) + (", …" if len(ids) > _LISTED else "")
        raise InvalidAnswer(f"Run {run} has {len(found)} such questions open. Name one: {listed}.")
    return found[0] if found else None


def find_written(outline: Outline, name: str) -> Asking | None:
    """What is known of a question that has not been asked. Raises if it never could be."""
    nodes = [node for flow in outline.program.bundle.flows.values() for node in flow.nodes()]
    asks = [node for node in nodes if isinstance(node, Ask)]
    named = [node for node in asks if node.id == name]
    if not named and "/plan[" not in name:
        with suppress(AssertionError, LookupError, ValueError):
            named = [one for one in asks if one is step_of(outline.resolve(name)).node]
    if len(named) == 1:
        choices = named[0].choices
        known = choices.render({}) if choices and choices.constant else None
        return Asking(name, [], "", known, named[0].schema)
    # Plans, graphs and children's paths have names that the definition does not show.
    if named or "/call/" in name or any(isinstance(node, Plan | GraphStep) for node in nodes):
        return None
    ids = sorted(node.id for node in asks if node.id)
    fix = nearest(name, ids) or f"Its questions: {', '.join(ids) or 'none has an `id`'}."
    raise InvalidAnswer(f"The workflow has no question {name!r}. {fix}")


def _check(value: Any, question: Asking) -> None:
    if fault := answer_fault(value, question.choices, question.schema):
        raise InvalidAnswer(f"That does not answer the question: {fault}.")
