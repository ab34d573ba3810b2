"""With the real model."""

import subprocess
import sys

import numpy as np
import pytest

from stretto.compose.catalog import SkillInfo
from stretto.skills.routing import models
from stretto.skills.routing.corpus import Profile, RoutingCorpus
from stretto.skills.routing.feedback import teach
from tests.skills.routing.catalog import MODEL, SKILLS, Store, route
from tests.support.cluster import ROOT

pytestmark = pytest.mark.heavy

#: Synonyms in pairs, and codes that mean nothing to a model.
THINGS = ("dog", "hound", "car", "vehicle", "doctor", "physician")
CODES = ("48213975", "60754312")


@pytest.fixture(scope="module")
def embedder():
    return models.embedder(MODEL)


@pytest.mark.parametrize(
    ("text", "skill"),
    [
        ("is a snowstorm coming", "weather"),
        ("I want to be reimbursed", "refund"),
        ("what's dog in Japanese", "translate"),
        ("condense these pages", "summarize"),
        ("replace the chain on my bicycle", None),
    ],
)
def test_meaning_counts_where_no_word_is_shared(text, skill):
    decision = route(text, embed_model=MODEL)
    assert (decision.skill, decision.method) == (skill, MODEL)


@pytest.mark.parametrize("text", ["내일 날씨는 어때", "какая завтра погода"])
def test_a_script_that_the_model_cannot_read_is_routed_by_spelling(text):
    forecast = SkillInfo("forecast", examples=["오늘 날씨 어때", "какая сегодня погода"])
    decision = route(text, [*SKILLS, forecast], embed_model=MODEL)
    assert (decision.skill, decision.method) == ("forecast", "character n-grams")


def test_a_new_version_of_the_catalog_embeds_only_what_is_new(embedder, monkeypatch):
    route("warm up", embed_model=MODEL)
    embedded, embed, store = [], embedder.embed, Store()
    monkeypatch.setattr(embedder, "embed", lambda texts: embedded.extend(texts) or embed(texts))
    teach(store, "my toaster arrived broken", "refund")
    for _ in range(2):
        assert route("the kettle came damaged", embed_model=MODEL, store=store).skill == "refund"
    assert embedded == ["my toaster arrived broken", *["the kettle came damaged"] * 2]


def test_held_out_scores_are_those_of_a_fit_without_the_example(embedder, monkeypatch):
    from stretto.skills.routing import classifier

    # The weights of n-grams and the sizes of labels do still count the example.
    monkeypatch.setattr(classifier, "_MEANINGS", [1])
    monkeypatch.setattr(classifier, "_FAIRNESS", 0)
    whole = RoutingCorpus.of([Profile.of(skill) for skill in SKILLS])
    without = classifier.Classifier(RoutingCorpus(whole.groups, whole.samples[:-1]), embedder)
    held_out = classifier.Classifier(whole, embedder).held_out()[-1]
    np.testing.assert_allclose(held_out, without.scores(whole.texts[-1]), atol=1e-4)


@pytest.mark.parametrize(
    ("examples", "meaning"),
    [
        ([["a puppy", "my dog", "the hound"], ["a truck", "my car", "the vehicle"]], 0.8),
        ([[f"{thing} {code}" for thing in THINGS[n::2]] for n, code in enumerate(CODES)], 0.5),
        ([[], []], 0.8),
    ],
    ids=["synonyms", "codes", "no examples"],
)
def test_spelling_counts_more_where_the_examples_call_for_it(
    embedder, monkeypatch, examples, meaning
):
    from stretto.skills.routing import classifier

    skills = [SkillInfo(name, examples=texts) for name, texts in zip("ab", examples, strict=True)]
    corpus = RoutingCorpus.of([Profile.of(skill) for skill in skills])
    chosen = classifier.Classifier(corpus, embedder).scores("a dog")
    monkeypatch.setattr(classifier, "_MEANINGS", [meaning])
    assert chosen == classifier.Classifier(corpus, embedder).scores("a dog")


def test_a_model_that_failed_to_load_is_tried_again(embedder, tmp_path):
    folder = tmp_path / "model"
    with pytest.raises(models.EmbeddingUnavailable):
        route("is a snowstorm coming", embed_model=f"{folder},{MODEL}")
    folder.symlink_to(embedder._folder)
    decision = route("is a snowstorm coming", embed_model=f"{folder},{MODEL}")
    assert (decision.skill, decision.method) == ("weather", str(folder))


def test_a_later_model_matters_only_to_a_text_that_needs_it(tmp_path):
    setting = f"{MODEL},{tmp_path}"
    for text in ("is a snowstorm coming", "r u ok", "e t a"):
        assert route(text, embed_model=setting).method == MODEL
    with pytest.raises(models.EmbeddingUnavailable, match="it has no onnx/model"):
        route("내일 비가 오나요", embed_model=setting)


def test_a_forked_child_routes_even_if_its_parent_was_indexing():
    program = """
import os, signal
from stretto.skills.routing import index
from tests.skills.routing.catalog import CLOSE_CALL, MODEL, TWINS, route

route("is a snowstorm coming", embed_model=MODEL)
tie = route(CLOSE_CALL, TWINS, embed_model=None)
with index._indexes._lock:
    if not os.fork():
        signal.alarm(100)
        decision = route("condense these pages", among=["summarize", "chat"], embed_model=MODEL)
        again = route(CLOSE_CALL, TWINS, embed_model=None)
        print(decision.skill, decision.method, again == tie, flush=True)
        os._exit(0)
os.wait()
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == f"summarize {MODEL} True\n", done.stderr
