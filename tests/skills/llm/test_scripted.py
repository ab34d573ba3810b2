"""The model that users test with, and the manual's examples."""

from http import HTTPStatus

import pytest
from pydantic import BaseModel

import stretto
from stretto import Context
from stretto.skills.llm.messages import ToolCall
from stretto.testing import ScriptedModel, run


class City(BaseModel):
    name: str


def through(model, use, **flow):
    def asking(ctx: Context):
        return use(ctx.llm)

    return run({"steps": {"skill": "asking"}, **flow}, skills={"asking": asking}, model=model)


@pytest.mark.parametrize("stream", [False, True])
def test_replies_come_in_order(stream):
    def use(llm):
        text = llm.generate("One?", system="Be brief.", stream=stream).content
        calls = llm.generate("Two?", tools=["asking"], stream=stream).tool_calls
        return [text, [call.args for call in calls], llm.extract("Three?", City).name]

    calls = [ToolCall("asking", {"n": 1}), ToolCall("asking")]
    model = ScriptedModel(" A\n b ", calls, HTTPStatus.TOO_MANY_REQUESTS, City(name="Oslo"))
    assert through(model, use) == [" A\n b ", [{"n": 1}, {}], "Oslo"]
    assert (model.prompts[0], len(model.prompts)) == ("Be brief.\nOne?", 4)


def test_a_function_answers_every_request_and_words_are_tokens():
    def use(llm):
        return [llm.generate(text, max_tokens=2).content for text in ("a b c", "d")]

    output = "${[asking, run.tokens, run.cost_usd]}"
    result = through(ScriptedModel(str.upper), use, output=output, limits={"usd": 1})
    assert result == [["A B ", "D"], 7, pytest.approx(7e-6)]


def test_a_model_that_keeps_choosing_one_call_is_stopped():
    async def agent(ctx: Context):
        while True:
            [call] = (await ctx.llm.agenerate("Go", tools=["look"])).tool_calls
            assert call.result(await ctx.llm.acall_tool(call)).content == '{"seen":1}'

    model = ScriptedModel(lambda _: ToolCall("look"))
    skills = {"agent": agent, "look": lambda: stretto.Update(seen=1)}
    with pytest.raises(stretto.RunFailed) as caught:
        run({"steps": {"skill": "agent"}, "limits": {"repeats": 2}}, skills=skills, model=model)
    assert (caught.value.kind, len(model.prompts)) == ("recursion", 3)


def test_a_script_that_runs_out_fails_the_run():
    model = ScriptedModel()
    with pytest.raises(stretto.RunFailed, match="no reply left for request 1"):
        through(model, lambda llm: llm.generate("Hi"))
    with pytest.raises(RuntimeError, match="inside `with model:`"):
        _ = model.environment


def test_it_replaces_every_model_but_keeps_the_prompts(tmp_path, monkeypatch, provider):
    monkeypatch.chdir(tmp_path)
    real = f'{{model = "openai:real", base_url = "{provider.url("openai")}"}}'
    toml = f'[models]\ndefault = {real}\nfast = {real}\nprompts.greet = "Yo"'
    (tmp_path / "stretto.toml").write_text(toml)
    reply = through(
        ScriptedModel(str.upper), lambda llm: llm.generate(llm.prompt("greet", "Hi"), tier="fast")
    )
    assert reply["content"] == "YO"
