"""Settings, and what a user is told when something is missing or wrong."""

import subprocess
import sys

import pytest

import stretto
from stretto.engine.settings import Settings
from stretto.skills.model_settings import Models
from tests.skills.llm.provider import Say


def hello(ctx):
    return ctx.llm.generate("Hi")


def test_with_no_model_it_fails_at_once_and_names_the_setting(inside):
    done = inside(hello, {}, retries=3)
    assert (done.error.type, len(done.run.steps())) == ("ModelNotConfigured", 1)
    assert "[models] in stretto.toml" in done.error.message
    assert inside(lambda ctx: ctx.llm.configured, {}).value is False
    assert inside(lambda ctx: ctx.llm.configured, {"default": "openai:any"}).value is True


def test_a_rate_that_is_not_set_is_blamed_on_the_model_that_names_it(inside, provider):
    error = inside(hello, {"default": provider.model(rate="absent")}).error
    assert error.kind == "quota"
    assert error.message.startswith("The model ") and "the rate 'absent'" in error.message
    assert not provider.seen


@pytest.mark.parametrize("key", [None, "two\nlines"])
def test_a_fallbacks_bad_key_is_named_before_any_request(inside, provider, monkeypatch, key):
    if key:
        monkeypatch.setenv("SPARE_KEY", key)
    provider.play(Say("Hi"))
    done = inside(hello, {"default": [provider.model(), provider.model(api_key_env="SPARE_KEY")]})
    assert "SPARE_KEY" in done.error.message and "lines" not in done.error.message
    assert not provider.seen


@pytest.mark.parametrize("package", ["anthropic"])
def test_a_missing_package_names_the_extra(inside, provider, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, "stretto.skills.llm.clients.anthropic", raising=False)
    unused = f"{provider.url('anthropic')}/without-{package}"
    error = inside(hello, {"default": provider.model("anthropic", base_url=unused)}).error
    assert error.type == "MissingExtra" and "stretto[llm]" in error.message


def test_nothing_loads_an_sdk_before_a_request():
    program = "import sys, stretto.testing, stretto.skills.llm.access; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"openai", "anthropic", "genai_prices"} & set(loaded)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('default = "gpt-5"', "'openai:NAME' or 'anthropic:NAME'"),
        ('fast = "openai:x"', "the tier 'standard' has no model"),
        ('default = {model = "openai:x", api_key = "hush"}', "api_key_env"),
        ('default = {model = "openai:x", api_key_env = "sk-hush"}', "api_key_env"),
        ('default = {model = "openai:x", base_url = "http://me:hush@127.0.0.1"}', "no password"),
        ('default = {model = "openai:x", options = {n = 5}}', "sets 'n' itself"),
        ('tasks = {plan = "best"}', "'premium'"),
    ],
)
def test_a_bad_setting_is_explained(tmp_path, monkeypatch, line, advice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stretto.toml").write_text(f"[models]\n{line}")
    with pytest.raises(stretto.InvalidSettings) as caught:
        Settings.load()
    assert advice in str(caught.value) and "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("use", "advice"),
    [
        (lambda llm: llm.generate("Hi", max_token=5), "Did you mean 'max_tokens'?"),
        (lambda llm: llm.generate("Hi", max_tokens=0), "above 0"),
        (lambda llm: llm.generate("Hi", tier="best"), "fast, standard or premium"),
        (lambda llm: llm.generate("Hi", require_tool=True), "needs tools"),
        (lambda llm: llm.generate("Hi", tools=["askin"]), "Did you mean 'asking'?"),
        (lambda llm: llm.generate("Hi", tools=[print]), "Put @skill on"),
        (lambda llm: llm.generate("Hi", images=["scan.png"]), "pathlib.Path"),
        (lambda llm: llm.generate("Hi", images=[b"%PDF"]), "PNG, JPEG"),
        (lambda llm: llm.generate([]), "a message from the user"),
        (lambda llm: llm.generate([{"role": "user", "text": "Hi"}]), "content: Field required"),
        (lambda llm: llm.extract("Hi", {"type": "text"}), "not a JSON Schema"),
        (lambda llm: llm.extract("Hi", int, stream=True), "no option 'stream'"),
    ],
)
def test_a_bad_request_is_explained_and_not_sent(inside, provider, use, advice):
    provider.play(Say("Hi"))
    assert advice in inside(lambda ctx: use(ctx.llm), {"default": provider.model()}).error.message
    assert not provider.seen


def test_the_fingerprint_follows_what_can_change_a_reply(monkeypatch):
    def of(model=(), **more):
        return Models(default={"model": "openai:a", **dict(model)}, **more).fingerprint

    changed = [
        of(),
        of({"model": "openai:b"}),
        of({"base_url": "http://127.0.0.1:1"}),
        of({"options": {"temperature": 1}}),
        of(fast="openai:b"),
        of(tasks={"plan": "fast"}),
        of(prompts={"plan": "Plan."}),
        of(seed=1),
    ]
    assert len(set(changed)) == len(changed)
    assert of({"timeout": 1, "price": {"input": 1, "output": 1}}, retries=0) == of()
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1")
    assert of() == changed[2]
