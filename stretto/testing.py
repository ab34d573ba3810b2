"""For testing your own workflows and skills."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from typing_extensions import TypeVar

from stretto.compose.answers import answer_fault
from stretto.compose.bundle import Source
from stretto.compose.catalog import Catalog, SkillInfo
from stretto.compose.celery import is_canvas
from stretto.engine.client import unasked
from stretto.engine.client.direct.run import DirectRun
from stretto.engine.client.operator import OperatorClient
from stretto.engine.client.run import Run
from stretto.engine.errors import InvalidAnswer
from stretto.engine.ledger.questions import Asking
from stretto.engine.runtime.inline import InlineWorker
from stretto.engine.settings import Settings
from stretto.skills.celery.task import TaskSkill, is_task
from stretto.skills.declare import declarations
from stretto.skills.graphs.graph import Graph
from stretto.skills.llm.scripted import ScriptedModel
from stretto.skills.loading import load_packs
from stretto.skills.model_settings import Models
from stretto.skills.options import SkillKeywords
from stretto.skills.registry import Registry
from stretto.skills.skill import Skill
from stretto.skills.values import plain
from stretto.skills.workflows.declared import declaration_of

__all__ = ["Answer", "ScriptedModel", "run"]

T = TypeVar("T", default=Any)

#: How often a graph may put the same question, as it does when it will not take the answer.
_MOST_REPEATS = 20


@dataclass(frozen=True)
class Answer:
    """One person's answer, for a question that has `approvers` or a `quorum`."""

    value: Any
    by: str
    roles: Collection[str] = ()


def run(
    flow: Source | Callable[..., Awaitable[T]],
    inputs: Mapping[str, Any] | Sequence[Any] | None = None,
    skills: Mapping[str, Any] | None = None,
    answers: Mapping[str, Any] | None = None,
    *,
    signals: Mapping[str, Any] | None = None,
    model: ScriptedModel | None = None,
    tenant: str | None = None,
    permissions: Iterable[str] = (),
) -> T:
    """Run a workflow in this process, with no server and no waiting, and return its output.

    It can use every skill that has been imported, and a canvas its app's tasks. `skills` adds or
    replaces some, each with a function or a fixed result.

    `answers` has those to questions, by `id`, graph node or path: each a value, an `Answer` or a
    list of `Answer`s. Any other question times out. `signals` has, by name, those that are sent at
    the start. In both, a list is given one at a time, unless it is what the question takes.
    `model` takes the place of every model in the settings.

    A workflow function is replayed after each step, and fails if it is not deterministic. Raises
    what `Client.submit`, `Run.answer`, `Run.signal` and `Run.result` raise.
    """
    packs = load_packs()
    # Tests often declare the same name more than once, so the latest wins.
    registry = Registry.of(declarations(), packs, strict=False)
    fakes = {name: _fake(name, f, registry.skills.get(name)) for name, f in (skills or {}).items()}
    if is_canvas(flow):
        fakes = _tasks_for(flow, fakes)
    elif callable(flow):
        fakes[declaration_of(flow).name] = declaration_of(flow)
    with model or nullcontext():
        worker = InlineWorker(
            _settings(model), replace(registry, skills={**registry.skills, **fakes})
        )
        worker.context.checks_replay = True
        with closing(OperatorClient.on(worker.services)) as client:
            submitted = client.submit(flow, inputs, tenant=tenant, permissions=permissions)
            for name, sent in (signals or {}).items():
                for value in sent if isinstance(sent, list) else [sent]:
                    submitted.signal(name, value)
            assert isinstance(submitted, DirectRun)
            worker.work(_Answerer(worker, submitted, answers or {}))
            _check_names(worker, submitted, answers or {}, registry.catalog)
            if unanswered := submitted.questions():
                id, text = unanswered[0].id, unanswered[0].text
                raise TimeoutError(f"The run asks {text!r}. Pass answers={{{id!r}: …}}.")
            for wait in (one for one in submitted.info().waiting_for if one.kind == "signal"):
                raise TimeoutError(
                    f"The run waits for {wait}. Pass signals={{{wait.name!r}: […]}}."
                )
            result: T = submitted.result(timeout=0)
            return result


def _tasks_for(canvas: Any, fakes: Mapping[str, Skill]) -> dict[str, Skill]:
    """Those of its app. A fake takes a task's place with no options or handlers."""
    from celery import Celery, current_app

    from stretto.skills.celery.application import tasks_of

    tasks = {one.name: one for one in tasks_of(getattr(canvas, "app", current_app))}
    spare = Celery(set_as_current=False, fixups=set())
    for name in tasks.keys() & fakes.keys():
        members = {"name": name, "run": staticmethod(fakes[name].target)}
        task = spare.register_task(type("Fake", (spare.Task,), members))
        tasks[name] = TaskSkill(task, {"name": name}, typed=False)
    return {**fakes, **tasks}


def _settings(model: ScriptedModel | None) -> Settings:
    settings = Settings.load()
    models = settings.models
    if model:
        models = Models(**model._settings(), prompts=models.prompts, retries=models.retries)
    return settings.model_copy(update={"blob_url": None, "models": models})


class _Answerer:
    def __init__(self, worker: InlineWorker, run: DirectRun, answers: Mapping[str, Any]) -> None:
        self._worker, self._run, self._answers = worker, run, answers
        #: By a question's place and text, and by a name whose answers are given in order.
        self._repeats: Counter[tuple[str, str]] = Counter()
        self._turns: Counter[str] = Counter()

    def __call__(self) -> None:
        for asking, *_ in self._worker.ledger.questions.open_in(self._run.id):
            names = [name for name in (asking.path, *asking.names[::-1]) if name in self._answers]
            if names:
                self._answer(asking, names[0])

    def _answer(self, asking: Asking, name: str) -> None:
        given = self._answers[name]
        if self._is_series(asking, given):
            self._turns[name] += 1
            for one in given[self._turns[name] - 1 : self._turns[name]]:
                _give(self._run, asking, one)
            return
        self._repeats[place := (asking.path.rpartition("/")[0], asking.text)] += 1
        if self._repeats[place] > _MOST_REPEATS:
            raise TimeoutError(f"The run keeps asking {asking.text!r}. Give another answer.")
        _give(self._run, asking, given)

    def _is_series(self, asking: Asking, given: Any) -> bool:
        """Whether a list holds an answer for each time of asking, and is not one answer itself."""
        if not isinstance(given, list) or not given:
            return False
        if all(isinstance(one, Answer) for one in given):
            return asking.quorum == 1 and len(given) > 1
        if any(isinstance(one, list) and any(isinstance(x, Answer) for x in one) for one in given):
            return True
        if asking.choices or asking.schema:
            return answer_fault(plain(given), asking.choices, asking.schema) is not None
        return self._run.past().outline.is_function


def _give(run: Run, asking: Asking, given: Any) -> None:
    listed = given if isinstance(given, list) and given else [given]
    if all(isinstance(one, Answer) for one in listed):
        for one in listed:
            run.answer(one.value, asking.path, by=one.by, roles=one.roles)
    elif asking.is_personal:
        raise InvalidAnswer(
            f"It matters who answers {asking.text!r}. Give a list of `testing.Answer(value, by)`."
        )
    else:
        run.answer(given, asking.path)


def _check_names(worker: InlineWorker, run: Run, names: Iterable[str], catalog: Catalog) -> None:
    """A misspelt one would leave its question to the default. Only now are all plans known."""
    assert isinstance(run, DirectRun)
    for name in names:
        unasked.expect(worker.ledger, catalog, run.past().outline, str(name))


def _fake(name: str, fake: Any, real: Skill | None) -> Skill:
    """It has its own options if it is a skill, and otherwise those of the one it replaces."""
    own = getattr(fake, "__stretto__", None)
    model = own if isinstance(own, Skill) else real
    written: SkillKeywords = {**(model.written if model else {}), "name": name}
    function = fake if callable(fake) else lambda *_, **__: fake
    if is_task(function):
        return TaskSkill(function, written, typed=True)
    return (_FakeGraph if isinstance(real, Graph) else Skill)(function, written)


class _FakeGraph(Skill):
    @cached_property
    def info(self) -> SkillInfo:
        return replace(super().info, kind="graph")
