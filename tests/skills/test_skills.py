"""Declaring skills, and what their annotations do."""

import asyncio
import functools
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

import celery
import pytest
from pydantic import BaseModel, Field

import stretto
from stretto import Context, InvalidSkill, Update, skill
from stretto.skills import declare
from stretto.skills.registry import Registry
from stretto.testing import run


def call(function, **arguments):
    return run({"steps": {"skill": "it", "with": arguments}}, skills={"it": function})


class Order(BaseModel):
    placed: datetime
    count: int = Field(alias="n")


@dataclass
class Receipt:
    year: int
    sizes: set[int]


def test_a_skill_stays_an_ordinary_function():
    @skill
    def bare(x):
        return x + 1

    @skill(name="renamed", retries=1)
    async def later(x):
        return x + 2

    assert (bare(1), asyncio.run(later(1))) == (2, 3)
    assert [one.__stretto__.info.pool for one in (bare, later)] == ["default", "io"]


def test_annotations_convert_arguments_and_results():
    def bill(order: Order, ctx: Context | None = None) -> Receipt:
        assert ctx.attempt == 1
        return Receipt(order.placed.year, {order.count})

    assert call(bill, order={"placed": "2024-02-29T12:00:00Z", "n": 3}) == {
        "year": 2024,
        "sizes": [3],
    }


def test_a_model_passes_from_one_skill_to_the_next_and_to_a_caller():
    def make() -> Order:
        return Order(placed=datetime(2020, 1, 1, tzinfo=UTC), n=2)

    def use(make: Order, ctx: Context):
        return make == ctx.call("make")

    assert run({"steps": [{"skill": "make"}, {"skill": "use"}]}, skills={"make": make, "use": use})


def test_a_bad_argument_is_named():
    def positive(count: Annotated[int, Field(gt=0)]):
        return count

    with pytest.raises(stretto.RunFailed, match="count: Input should be greater than 0"):
        call(positive, count=0)


def test_the_catalog_entry_describes_the_skill():
    @skill(version=2, tags="text", requires=["read"], examples=["shorten this"])
    def shorten(text: str, ctx: Context, words: int = 3) -> list[str]:
        """Use when text is long."""

    info = shorten.__stretto__.info
    assert (info.version, info.tags, info.description) == ("2", ["text"], "Use when text is long.")
    assert (info.required, info.parameters["properties"]["words"]["default"]) == (["text"], 3)
    assert (info.accepts("ctx"), info.returns["type"], info.updates) == (False, "array", False)


def test_a_skill_that_may_return_an_update_is_known_to():
    def annotated() -> Update | None: ...

    def bare():
        return Update(a=1)

    assert all(skill(one).__stretto__.info.updates for one in (annotated, bare))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"retires": 1}, "Did you mean 'retries'"),
        ({"timeout": "soon"}, "timeout"),
        ({"retries": -1}, "retries"),
        ({"rate": "ten/s"}, "'10/s'"),
        ({"estimate": {"dollars": 1}}, "estimate.dollars"),
        ({"pool": "control"}, "pool"),
        ({"risk": "huge"}, "risk"),
    ],
)
def test_a_bad_option_is_refused_with_its_place(options, message):
    with pytest.raises(InvalidSkill, match=rf"test_skills.py:\d+: .*{message}"):
        skill(lambda: None, **options)


@pytest.mark.parametrize("text", ["10/s", "10 / second", "10/1000ms", "10/1s"])
def test_a_rate_can_be_written_in_several_ways(text):
    rate = skill(lambda: None, name="rated", rate=text).__stretto__.options.rate
    assert (rate.calls, rate.per) == (10, 1)


def test_a_celery_task_becomes_a_skill_and_stays_a_task():
    app = celery.Celery(set_as_current=False)

    @app.task(bind=True, shared=False)
    def legacy_add(self, a: int, b: int) -> int:
        assert self.name.endswith("legacy_add")
        return a + b

    assert skill(legacy_add) is legacy_add
    assert run({"steps": {"skill": "legacy_add"}}, {"a": 1, "b": "2"}) == 3
    assert legacy_add.apply((1, 1)).get() == 2


def test_an_inner_call_has_its_own_key_and_retries_and_its_failure_can_be_caught():
    keys = []

    def inner(ctx: Context):
        keys.append(ctx.key)
        raise ValueError("no")

    async def outer(ctx: Context):
        for name in ("inner", "inner", "iner"):
            try:
                await ctx.acall(name)
            except stretto.CallFailed as error:
                keys.append(error.kind)
        return [info.name for info in ctx.skills() if info.name == "inner"]

    skills = {"outer": outer, "inner": skill(inner, retries=1, backoff="1h")}
    assert run({"steps": {"skill": "outer"}}, skills=skills) == ["inner"]
    first, again, kind, second, _, _, unknown = keys
    assert (first == again != second, kind, unknown) == (True, "skill_error", "bad_input")


@pytest.mark.parametrize("amount", [-1, float("nan"), float("inf")])
def test_a_charge_cannot_give_budget_back(amount):
    def refund(ctx: Context):
        ctx.charge(usd=amount)

    with pytest.raises(stretto.RunFailed, match="not negative"):
        call(refund)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def test_two_skills_of_one_name_clash_under_a_shared_decorator(monkeypatch):
    monkeypatch.setattr(declare, "_declared", {})
    skill(logged(lambda: 1), name="twin")
    skill(logged(lambda: 2), name="twin")
    with pytest.raises(InvalidSkill, match="already a skill named 'twin'"):
        Registry.of(declare.declarations())


@dataclass
class Ban:
    word: str

    def check(self, call, proceed):
        if call.args["text"] == self.word:
            raise stretto.Refused(f"No {self.word}.")
        return proceed()


def banning(word):
    def check(call, proceed):
        return Ban(word).check(call, proceed)

    return check


def wrapping(word):
    return functools.wraps(logged)(banning(word))


@pytest.mark.parametrize("make", [banning, lambda word: Ban(word).check, wrapping])
def test_every_guard_and_hook_that_shares_its_code_with_another_is_kept(make):
    words = ["spam", "eggs"]
    for word in words:
        stretto.guard(make(word))
    for word in words:
        with pytest.raises(stretto.RunFailed, match=f"No {word}"):
            run({"steps": {"skill": "say"}}, {"text": word}, skills={"say": lambda text: text})
    hooks = [stretto.on_worker_start(make(word)) for word in words]
    assert Registry.of(declare.declarations(), strict=False).hooks[-2:] == hooks


def test_a_reloaded_module_replaces_its_own_guard():
    source = "for _ in 'ab':\n @stretto.guard\n def audit(call, proceed): return proceed()"
    code = compile(source, "mine.py", "exec")
    before = len(declare.declarations())
    for _ in range(2):
        exec(code, {"__name__": "mine", "stretto": stretto})
    assert len(declare.declarations()) == before + 2
