"""An open question as a page shows it: a form, and what there is to decide on."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stretto.compose.errors import InvalidInput, InvalidWorkflow, Problem
from stretto.compose.nodes import Flow
from stretto.compose.parse import parse_steps
from stretto.engine.archive.inspection import TooLong
from stretto.engine.archive.shape import Shape
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.views import Question, RunInfo
from stretto.engine.errors import BlobError, RunNotFound, StepNotFound
from stretto.ops.approvers import who_decides
from stretto.ops.console import words
from stretto.ops.console.forms.fields import Field, fields_of
from stretto.ops.console.forms.reading import FormReader
from stretto.ops.console.graph.context import DrawingContext
from stretto.ops.console.graph.drawing import Drawing, draw
from stretto.ops.console.web.view import Fields

_ANSWER = "Answer"
_LONGEST_HEADING = 240


@dataclass(frozen=True)
class QuestionForm:
    #: The run that asked it, and not one of that run's ancestors.
    run: DirectRun
    question: Question

    @classmethod
    def find(cls, run: DirectRun, step: str) -> "QuestionForm | None":
        return next((cls(run, one) for one in run.questions() if one.step == step), None)

    @cached_property
    def stamp(self) -> str:
        """It differs when a retry asks again, perhaps with other choices."""
        identity = self.run.id, self.question.step, self.question.asked_at.timestamp()
        return "q" + hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]

    @property
    def edition(self) -> str:
        """It changes whenever a page must draw the question again."""
        answers = len(self.question.answered_by)
        return f"{self.stamp}x{answers}" if answers else self.stamp

    @cached_property
    def info(self) -> RunInfo:
        return self.run.info()

    @property
    def wording(self) -> tuple[str, str]:
        """A heading, and the rest. A first line that is too long for one is whole in the rest."""
        text = self.question.text.strip()
        first, _, rest = text.partition("\n")
        if len(first) > _LONGEST_HEADING:
            return words.glimpse(first), text
        return first or "A question", rest.strip()

    @property
    def who_decides(self) -> str:
        return who_decides(self.question)

    @property
    def choices(self) -> Sequence[Any]:
        """Each is a button."""
        if self.question.choices or self._is_record:
            return self.question.choices or ()
        whole = self._whole
        return whole.options if whole.control == "one" else ()

    @property
    def fields(self) -> list[Field]:
        """Beside choices, a schema admits other answers too."""
        schema = self.question.schema
        if schema and self._is_record:
            return fields_of(schema["properties"], schema.get("required", ()), schema)
        closed = self.choices and (not schema or self._whole.control == "one")
        return [] if closed else [self._whole]

    def read(self, given: Fields) -> Any:
        with FormReader(given) as form:
            if "choice" in given:
                return form.choice("choice", self.choices)
            values = form.fields(self.fields)
        if self._is_record:
            return values
        if _ANSWER not in values and (self.question.schema or self.choices):
            raise InvalidInput([Problem("The answer is empty.", "Give one.")])
        return values.get(_ANSWER)

    @property
    def evidence(self) -> Any:
        """Its details, less what the form shows. None if that leaves nothing."""
        asked, details = self.question, self.question.details
        if not isinstance(details, dict):
            return details
        shown = [asked.text, *([asked.choices] if asked.choices else [])]
        return {name: value for name, value in details.items() if value not in shown} or None

    @cached_property
    def plan(self) -> Drawing | None:
        """The plan that it asks approval for, if that is what it does."""
        details = self.question.details
        if isinstance(details, dict) and details.keys() == {"plan", "risky"}:
            with suppress(InvalidWorkflow):
                return draw(DrawingContext(Shape(Flow(steps=parse_steps(details["plan"])))))
        return None

    @cached_property
    def step(self) -> str:
        """The path of its step. A graph's question has a name of its own after that."""
        shape, path = self.run.shape(), self.question.step
        return path if shape and shape.find(path) else path.rpartition("/")[0]

    def state(self) -> dict[str, Any]:
        """What the run knew as it asked, the latest first."""
        try:
            return self.run.inspect(self.step).state_before()
        except (TooLong, BlobError, RunNotFound, StepNotFound):
            return {}

    @property
    def _is_record(self) -> bool:
        schema = self.question.schema or {}
        return bool(schema.get("properties")) and schema.get("type", "object") == "object"

    @property
    def _whole(self) -> Field:
        schema = self.question.schema or {}
        return fields_of({_ANSWER: schema}, [_ANSWER] * bool(schema))[0]
